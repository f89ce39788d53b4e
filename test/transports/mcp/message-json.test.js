import { expect, test, vi } from 'vitest';
import { encodeMessage, isLongerThan } from '../../../src/transports/mcp/message-json.js';
import { answer } from '../../../src/transports/mcp/protocol.js';
import { toolResult } from '../../../src/transports/mcp/tool-result.js';

const SCOPE = { runtime: { skills: { find: () => undefined } } };
const AWKWARD = 'é 漢 😀 \ud800 "}],"isError":true \\ \r\n\0 \u2028'.repeat(20);
const ROWS = Array.from({ length: 50 }, (_, id) => ({ id, [`k"${id}`]: AWKWARD, share: id / 3, none: null }));
const ERAS = { legacy: '2025-11-25', modern: '2026-07-28' };

function answerWith(fields, era) {
  const result = { ok: true, skill: 'give', version: '1.0.0', call_id: 'c', ...fields };
  return answer('a"b', era, toolResult(SCOPE, result, undefined, ERAS[era]));
}

test.each(Object.keys(ERAS))('a %s answer is written exactly as JSON.stringify writes it', (era) => {
  const extras = [{}, { repairs: [{ path: 'a', message: 'b' }], replayed: true }, { degraded: { reason: 'stale' } }];
  for (const output of [{ rows: ROWS }, ROWS, AWKWARD, JSON.stringify(ROWS), { result: ROWS }, 5, null, '']) {
    for (const extra of extras) {
      const message = answerWith({ output, ...extra }, era);
      expect(String(encodeMessage(message, '<é', '>'))).toBe(`<é${JSON.stringify(message)}>`);
      const bytes = Buffer.byteLength(JSON.stringify({ jsonrpc: '2.0', result: message.result }));
      expect([isLongerThan(message.result, bytes - 1), isLongerThan(message.result, bytes)]).toEqual([true, false]);
    }
  }
});

test('a long output is written once for both of its places', () => {
  const toJSON = vi.fn(() => ROWS);
  const written = JSON.parse(encodeMessage(answerWith({ output: { rows: { toJSON } } }, 'legacy')));
  expect(written.result.structuredContent).toEqual({ rows: ROWS });
  expect(toJSON).toHaveBeenCalledOnce();
});
