import { expect, onTestFinished, test, vi } from 'vitest';
import { Cancellation } from '../../src/core/cancellation.js';
import { WaitQueue } from '../../src/core/wait-queue.js';
import { startLedger } from '../support/ledger.js';
import { ECHO, skill } from '../support/project.js';
import { until } from '../support/until.js';
import { startYard } from '../support/yard.js';

const ONE_AT_A_TIME = { side_effect: false, limits: { max_concurrent: 1 } };

test('waiting calls run by priority, then in order', async () => {
  const ledger = await startLedger();
  const { yard } = await startYard(ledger.skill('read', ONE_AT_A_TIME));
  const calls = [yard.call('read', { name: 'first', hold: true })];
  await until(() => ledger.entries.length === 1);
  for (const [name, priority] of Object.entries({ low: 0, plain: undefined, high: 100, later: 50 })) {
    calls.push(yard.call('read', { name }, { priority }));
  }
  ledger.release();
  await Promise.all(calls);
  expect(ledger.entries.map(({ name }) => name)).toEqual(['first', 'high', 'plain', 'later', 'low']);
});

test('a call that has waited long enough goes before any priority', async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const queue = new WaitQueue('read');
  const wait = (priority) =>
    queue.wait(
      {
        caller: { id: 'a' },
        priority,
        attempt: { waitUntil: performance.now() + 30_000 },
        cancellation: new Cancellation(),
      },
      9,
    );
  const low = wait(0);
  vi.advanceTimersByTime(9000);
  const early = wait(100);
  vi.advanceTimersByTime(1001);
  const late = wait(100);
  for (const turn of [1, 2, 3]) queue.grant(turn);
  expect(await Promise.all([early, low, late])).toEqual([1, 2, 3]);
});

function startQueue(capacity) {
  const queue = new WaitQueue('read');
  const served = [];
  const refused = [];
  const wait = (id, priority = 50) => {
    const ticket = {
      caller: { id },
      priority,
      attempt: { waitUntil: performance.now() + 30_000 },
      cancellation: new Cancellation(),
    };
    queue.wait(ticket, capacity).then(
      () => served.push(id),
      ({ message }) => refused.push([id, message]),
    );
  };
  const drain = async () => {
    while (queue.grant());
    await Promise.resolve();
    return served.join('');
  };
  return { wait, drain, refused };
}

test.each([
  [50, /^ababa+$/],
  [100, /^aaabaaaba+$/],
  [0, /^bba+$/],
])('a flood at priority %i takes turns with another caller', async (priority, order) => {
  const { wait, drain } = startQueue(1000);
  for (const id of 'a'.repeat(200) + 'bb') wait(id, id === 'a' ? priority : 50);
  expect(await drain()).toMatch(order);
});

test('a full queue refuses the caller who filled it, whatever its priority', async () => {
  const { wait, drain, refused } = startQueue(3);
  for (const id of 'aaab') wait(id, id === 'a' ? 100 : 0);
  expect(await drain()).toBe('aab');
  expect(refused).toEqual([['a', expect.stringContaining('3 of those that wait are yours')]]);
});

test('a full queue turns away the call that would be last', async () => {
  const ledger = await startLedger();
  const { yard } = await startYard(ledger.skill('read', ONE_AT_A_TIME), { 'skillyard.yaml': 'limits: { queue: 1 }' });
  const running = yard.call('read', { hold: true });
  await until(() => ledger.entries.length === 1);
  const waiting = yard.call('read');
  expect(await yard.call('read')).toMatchObject({
    error: { code: 'OVERLOADED', details: { limit: 'limits.queue' } },
    attempts: 0,
  });
  const urgent = yard.call('read', {}, { priority: 90 });
  expect((await waiting).error.code).toBe('OVERLOADED');
  ledger.release();
  expect([(await running).ok, (await urgent).ok]).toEqual([true, true]);
});

test('a call waits no longer than queue_timeout_ms, and its key stays free', async () => {
  const ledger = await startLedger();
  const { yard } = await startYard(ledger.skill('pay', { limits: { max_concurrent: 1, queue_timeout_ms: 50 } }));
  const running = yard.call('pay', { hold: true });
  await until(() => ledger.entries.length === 1);
  expect((await yard.call('pay', {}, { idempotencyKey: 'k' })).error).toMatchObject({
    code: 'OVERLOADED',
    retryable: true,
  });
  ledger.release();
  await running;
  expect((await yard.call('pay', {}, { idempotencyKey: 'k' })).output).toEqual({ entry: 2 });
});

test('a slow skill leaves processes for the others', async () => {
  const ledger = await startLedger();
  const { yard } = await startYard(ledger.skill('slow'), skill('echo', ECHO), {
    'skillyard.yaml': 'limits: { processes: 4 }',
  });
  const slow = Array.from({ length: 12 }, () => yard.call('slow', { hold: true }));
  await until(() => ledger.entries.length >= 2);
  for (let i = 0; i < 20; i++) expect((await yard.call('echo')).ok).toBe(true);
  expect(ledger.entries.length).toBeLessThan(4);
  ledger.release();
  expect((await Promise.all(slow)).every(({ ok }) => ok)).toBe(true);
});

test('rates are limited by skill and by caller, over the last minute', async () => {
  const { yard } = await startYard(skill('rare', ECHO, { limits: { calls_per_minute: 2 } }), skill('echo', ECHO), {
    'skillyard.yaml': 'limits: { caller_calls_per_minute: 3 }',
  });
  const outcome = async (id, user) => (await yard.call(id, {}, { as: user })).error?.details.limit ?? 'ok';
  expect([await outcome('rare', 'a'), await outcome('rare', 'a'), await outcome('rare', 'b')]).toEqual([
    'ok',
    'ok',
    'limits.calls_per_minute',
  ]);
  expect([await outcome('echo', 'a'), await outcome('echo', 'a'), await outcome('echo', 'b')]).toEqual([
    'ok',
    'limits.caller_calls_per_minute',
    'ok',
  ]);
  const { error } = await yard.call('rare');
  const now = performance.now.bind(performance);
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now() + error.details.retry_after_ms);
  onTestFinished(() => clock.mockRestore());
  expect([error.code, await outcome('rare', 'c')]).toEqual(['RATE_LIMITED', 'ok']);
});

test('a priority, key or session id that cannot be one is refused', async () => {
  const { yard } = await startYard(skill('echo', ECHO));
  const wrong = { priority: [-1, 101, 1.5, 'high'], idempotencyKey: ['', 'x'.repeat(256), 7, 'a\0b'], sessionId: [{}] };
  for (const [option, values] of Object.entries(wrong)) {
    for (const value of values)
      expect((await yard.call('echo', {}, { [option]: value })).error.code).toBe('INVALID_INPUT');
  }
});
