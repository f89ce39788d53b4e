import { createRequire } from 'node:module';
import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { Llm } from '../../../src/extensions/agent/llm.js';
import { section } from '../../../src/extensions/agent/settings.js';
import { retryAfterMs } from '../../../src/kinds/http/failures.js';
import { startMock } from '../../support/mock-server.js';
import { until } from '../../support/until.js';

const HELLO = JSON.stringify({ choices: [{ message: { content: 'Hello' } }] });

async function startModel(settings, answer) {
  const bodies = [];
  const { url } = await startMock(async (request, response) => answer(response, bodies.push(await json(request))));
  const llm = section.keys.llm.parse({ base_url: url, model: 'm', ...settings });
  return { bodies, llm: new Llm({ settings: () => ({ llm }) }) };
}

test('extra_body adds fields to the request, and cannot replace the conversation', async () => {
  const extra_body = { reasoning_effort: 'none', chat_template_kwargs: { enable_thinking: false } };
  const { bodies, llm } = await startModel({ extra_body }, (response) => response.end(HELLO));
  await llm.complete('hi');
  expect(bodies).toEqual([{ model: 'm', ...extra_body, messages: [{ role: 'user', content: 'hi' }] }]);
  await expect(startModel({ extra_body: { stream: true } })).rejects.toThrow(/fields other than/);
});

test('retry-after-ms wins over Retry-After', async () => {
  const headers = { 'retry-after-ms': '20.5', 'retry-after': '3600' };
  const { llm } = await startModel({}, (response, nth) =>
    nth > 1 ? response.end(HELLO) : response.writeHead(429, headers).end(),
  );
  expect(await llm.complete('hi')).toBe('Hello');
  expect(retryAfterMs(headers)).toBe(21);
});

test('a wait of a minute is taken, unless max_wait_ms is less', async () => {
  const busy = (response) => response.writeHead(429, { 'retry-after': '60' }).end();
  const patient = await startModel({}, busy);
  await expect(patient.llm.complete('hi', AbortSignal.timeout(500))).rejects.toMatchObject({ code: 'CANCELLED' });
  const hasty = await startModel({ max_wait_ms: 59_000 }, busy);
  await expect(hasty.llm.complete('hi')).rejects.toMatchObject({
    message: expect.stringContaining('wait of 60 s, more than llm.max_wait_ms'),
    details: { retry_after_ms: 60_000 },
  });
});

test("a model may be silent for longer than the HTTP library's own five minutes", async () => {
  let held;
  const { llm } = await startModel({ timeout_ms: 900_000 }, (response) => (held = response));
  const answer = llm.complete('hi');
  await until(() => held);
  const { tick } = createRequire(import.meta.url)('undici/lib/util/timers.js');
  for (const ms of [1000, 400_000]) tick(ms);
  held.end(HELLO);
  expect(await answer).toBe('Hello');
});
