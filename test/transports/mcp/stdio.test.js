import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LineReader } from '../../../src/core/line-reader.js';
import { runCli } from '../../support/cli.js';
import { ECHO, makeProject, skill } from '../../support/project.js';
import { ENVELOPE, INITIALIZE, MODERN, startGate, startStdio, toolCall, until, viaSdk } from './fixtures.js';

const cancel = (requestId) => ({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId } });

test('requests piped in are all answered before the end, whatever lies between them', async () => {
  const line = JSON.stringify;
  const stdin = [
    `\uFEFF${line(INITIALIZE)}`,
    '  ',
    'not json',
    line({ id: 'odd', method: 'tools/list' }),
    line(toolCall(1, 'echo', { n: 1 })),
    line(toolCall(1, 'echo', { n: 2 })),
    line(viaSdk(toolCall(1, 'echo', { n: 3 }))),
  ].join('\r\n');
  const { status, stdout } = await runCli(makeProject(skill('echo', ECHO)), ['mcp'], { stdin });
  const replies = stdout
    .trim()
    .split('\n')
    .map((text) => JSON.parse(text));
  expect(status).toBe(0);
  expect(replies.flatMap(({ result }) => result?.structuredContent?.n ?? []).sort((a, b) => a - b)).toEqual([1, 2, 3]);
  expect(replies.filter(({ error }) => error).map(({ id, error }) => [id, error.code])).toEqual([
    [null, -32700],
    ['odd', -32600],
  ]);
});

test('a cancelled call gets no answer, and neither it nor a subscription delays the end', async () => {
  const gate = await startGate();
  const server = startStdio(makeProject(gate.files));
  const params = { _meta: ENVELOPE, notifications: { toolsListChanged: true } };
  server.send(toolCall(1, 'gated', { name: 'direct' }, MODERN));
  server.send(viaSdk(toolCall(2, 'gated', { name: 'sdk' }, MODERN)));
  server.send(toolCall('1', 'gated', { name: 'kept' }, MODERN));
  server.send({ jsonrpc: '2.0', id: 'ear', method: 'subscriptions/listen', params });
  await Promise.all(['direct', 'sdk', 'kept'].map(gate.reached));
  for (const id of [1, 2]) server.send(cancel(id));
  server.child.stdin.end();
  await until(() => expect(new Set(gate.abandoned)).toEqual(new Set(['direct', 'sdk'])));
  gate.open('kept');
  expect(await server.exited).toBe(0);
  expect(server.received.filter(({ method }) => !method).map(({ id }) => id)).toEqual(['1', 'ear']);
});

test('a very long list comes in pages', async () => {
  const ids = Array.from({ length: 2001 }, (_, index) => `s${String(index).padStart(4, '0')}`);
  const server = startStdio(makeProject(...ids.map((id) => skill(id, ECHO))), ['--tools', 'all']);
  const list = (cursor) => server.ask({ jsonrpc: '2.0', id: 1, method: 'tools/list', params: { cursor } });
  await server.ask(INITIALIZE);
  const first = (await list()).result;
  const second = (await list(first.nextCursor)).result;
  expect([...first.tools, ...second.tools].map(({ name }) => name)).toEqual(ids);
  expect(second).toEqual({ tools: [expect.anything()] });
  expect((await list('made up')).error.code).toBe(-32602);
});

test('lines and the ids of overlong ones do not depend on how the bytes arrive', () => {
  const params = `"params":{"id":9,"text":"${'é'.repeat(900)}","last":{"a":1,"id":8}}`;
  const bytes = Buffer.from(
    [
      'short é',
      `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", ${params}}`,
      `{"method":"tools/call",${params},"jsonrpc":"2.0","id":"two"}\r`,
      `{"method":"notifications/other",${params}}`,
      'last',
    ].join('\n'),
  );
  const property = fc.property(fc.integer({ min: 1, max: 3000 }), (size) => {
    const seen = [];
    const reader = new LineReader({
      maxBytes: () => 1000,
      onLine: (line) => seen.push(line.toString()),
      onTooLong: (id) => seen.push({ id }),
    });
    for (let at = 0; at < bytes.length; at += size) reader.push(bytes.subarray(at, at + size));
    reader.endLine();
    expect(seen).toEqual(['short é', { id: 1 }, { id: 'two' }, { id: undefined }, 'last']);
  });
  fc.assert(property, { seed: 1 });
});
