import { readFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { FOREVER, makeSkill, startRunner, WAIT } from '../kinds/harness.js';

/** Says `effect N` as call N begins, and fails if another call is still running. */
const COUNTED = `
const AsyncFunction = (async () => {}).constructor;
const block = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
let running = 0;
module.exports = async ({ n, code }, context) => {
  if (n !== undefined) console.log('effect', n, context.callId);
  if (running++ > 0) throw new Error('calls overlap');
  try {
    await (code && new AsyncFunction('block', 'require', code)(block, require));
  } finally {
    running--;
  }
  return process.pid;
};`;

/** `line` makes a process quick, and then hands it all the calls at once. */
function start({ processes = 1, ...manifest } = {}) {
  const runner = startRunner({ limits: { processes } });
  const skill = makeSkill(COUNTED, manifest);
  const begin = (input, fields) => runner.begin(skill, input, fields);
  const areHanded = (calls) => calls.every(({ call }) => call.attempt.began);
  async function line(inputs) {
    // A busy machine can make quick calls look slow. Only a trial shows that the process takes calls ahead.
    for (let round = 0; round < 200; round++) {
      for (let call = 0; call < 60; call++) await begin({}).result;
      const trial = Array.from({ length: 12 }, () => begin({}));
      const handed = areHanded(trial);
      await Promise.all(trial.map(({ result }) => result));
      if (!handed) continue;
      const calls = inputs.map((input) => begin(input));
      if (areHanded(calls)) return calls;
      for (const { call } of calls) call.cancellation.cancel('cancelled');
      await Promise.all(calls.map(({ result }) => result));
      runner.logs.length = 0;
    }
    throw new Error('No calls were handed ahead.');
  }
  const effects = () => runner.printed('effect').map(({ message }) => Number(message.split(' ')[1]));
  return { ...runner, begin, line, effects };
}
const resultsOf = (calls) => Promise.all(calls.map(({ result }) => result));
const OK = { output: expect.any(Number) };

test('calls that are handed ahead run in order, one at a time, and each has its own log', async () => {
  const { line, effects, printed } = start();
  const calls = await line([0, 1, 2, 3].map((n) => ({ n, code: 'await new Promise(setImmediate)' })));
  expect(await resultsOf(calls)).toEqual([OK, OK, OK, OK]);
  expect(effects()).toEqual([0, 1, 2, 3]);
  for (const { message, call_id } of printed('effect')) expect(message.split(' ')[2]).toBe(call_id);
});

test.each([
  ['waits', FOREVER],
  ['blocks', 'block(600_000)'],
])('calls behind one that %s run elsewhere', async (_, code) => {
  const { line, effects } = start({ processes: 8, timeout_ms: 600_000 });
  const [, ...behind] = await line([{ code }, { n: 1 }, { n: 2 }]);
  expect(await resultsOf(behind)).toEqual([OK, OK]);
  expect(effects().sort((a, b) => a - b)).toEqual([1, 2]);
});

test('calls that were taken back keep their place, and run once when the process comes back', async () => {
  const { line, begin, effects } = start();
  const calls = await line([{ code: 'block(300)' }, { n: 1 }, { n: 2 }]);
  const later = [begin({ n: 3 }, { alone: true }), begin({ n: 0 }, { priority: 90 })];
  expect(await resultsOf([...calls, ...later])).toEqual([OK, OK, OK, OK, OK]);
  expect(effects().filter((n) => n > 0)).toEqual([1, 2, 3]);
  expect(effects()).toHaveLength(4);
});

test.each(['block(20)', 'await new Promise((resolve) => setTimeout(resolve, 20))'])(
  'a call that is cancelled behind %s never begins',
  async (code) => {
    const { line, effects } = start();
    const calls = await line([{ code }, { n: 1 }, { n: 2 }]);
    calls[1].call.cancellation.cancel('cancelled');
    expect(await resultsOf(calls)).toMatchObject([OK, { code: 'CANCELLED' }, OK]);
    expect(calls[1].call.attempt.began).toBe(false);
    expect(effects()).toEqual([2]);
  },
);

test('calls behind a cancelled one do not end with its process', async () => {
  const { line, effects } = start();
  const calls = await line([{ code: FOREVER }, { n: 1 }, { n: 2 }]);
  calls[0].call.cancellation.cancel('cancelled');
  expect(await resultsOf(calls)).toMatchObject([{ code: 'CANCELLED' }, OK, OK]);
  expect(effects()).toEqual([1, 2]);
});

test.each([
  ['process.exit(1)', 'PROCESS_CRASHED'],
  ["throw new RangeError('Array buffer allocation failed')", 'PROCESS_OOM'],
])('after %s, only that call is in doubt', async (code, failure) => {
  const { line, effects } = start();
  const calls = await line([{ n: 0 }, { n: 1, code }, { n: 2 }, { n: 3 }]);
  expect(await resultsOf(calls)).toMatchObject([OK, { code: failure }, OK, OK]);
  expect(effects()).toEqual([0, 1, 2, 3]);
});

test('a write to a process that has died loses none of its answers, so no call runs twice', async () => {
  const { line, effects, alive } = start();
  const calls = await line([{ n: 0 }, { n: 1, code: "process.kill(process.pid, 'SIGKILL')" }, { n: 2 }]);
  const [{ pid }] = alive();
  await new Promise(setImmediate);
  // The host reads nothing meanwhile. On a busy machine the guest may decline the call, and live.
  const isDead = () =>
    process.platform === 'linux' && /\) Z (\S+ ){16}1 /.test(readFileSync(`/proc/${pid}/stat`, 'latin1'));
  for (let waits = 0; waits < 200 && !isDead(); waits++)
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
  calls[2].call.cancellation.cancel('cancelled');
  expect(await resultsOf(calls)).toMatchObject([OK, { code: 'PROCESS_CRASHED' }, { code: 'CANCELLED' }]);
  expect(effects()).toEqual([0, 1]);
});

test('what goes straight to a descriptor is never logged for the wrong call, and ends the handing ahead', async () => {
  const { line, begin, printed } = start();
  const calls = await line([0, 1, 2, 3].map((n) => ({ code: `require('fs').writeSync(1, 'raw ${n}\\n')` })));
  await resultsOf(calls);
  await vi.waitUntil(() => printed('raw').length === 4, WAIT);
  for (const [n, { call }] of calls.entries()) expect([call.id, undefined]).toContain(printed(`raw ${n}`)[0].call_id);
  for (let call = 0; call < 60; call++) await begin({}).result;
  const later = [begin({}), begin({})];
  expect(later.map(({ call }) => call.attempt.began)).toEqual([true, false]);
  expect(await resultsOf(later)).toEqual([OK, OK]);
});

test('a call that was handed ahead has its whole timeout', async () => {
  const { line } = start({ timeout_ms: 1000 });
  const since = performance.now();
  const [first, second] = await resultsOf(await line([{ code: 'block(20)' }, { code: FOREVER }]));
  expect([first, second]).toMatchObject([OK, { code: 'TIMEOUT' }]);
  expect(performance.now() - since).toBeGreaterThanOrEqual(1020);
});

test.each([1, 2])(
  'under kills and cancels, no call runs twice, and a kill costs one at most (seed %i)',
  async (seed) => {
    const random = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
    const { line, begin, effects, alive, printed } = start({ processes: 2 });
    let count = 0;
    for (let round = 0; round < 4; round++) {
      const input = () => ({ n: count++ });
      const first = count;
      const calls = await line([input(), input(), input()]);
      while (calls.length < 60) calls.push(begin(input()));
      const cancelled = calls.filter(() => random() < 0.05);
      await calls[Math.floor(random() * 30)].result;
      for (const { call } of cancelled) call.cancellation.cancel('cancelled');
      const victims = alive();
      for (const { pid } of victims) process.kill(pid, 'SIGKILL');
      const results = await resultsOf(calls);
      const ran = effects();
      expect(new Set(ran).size).toBe(ran.length);
      const inDoubt = calls.filter(({ call }, at) => results[at].error && call.attempt.began);
      expect(inDoubt.length).toBeLessThanOrEqual(victims.length);
      for (const [at, each] of calls.entries()) {
        if (inDoubt.includes(each)) continue;
        expect(ran.includes(first + at)).toBe(!results[at].error);
        if (!cancelled.includes(each)) expect(results[at]).toEqual(OK);
      }
      await vi.waitUntil(() => !victims.some((victim) => alive().includes(victim)), WAIT);
    }
    expect(printed('calls overlap')).toEqual([]);
  },
);
