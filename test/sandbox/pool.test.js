import { expect, test, vi } from 'vitest';
import { FOREVER, makeSkill, SCRIPTED, startRunner, WAIT } from '../kinds/harness.js';

const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));
const pidsOf = (results) => new Set(results.map(({ output, error }) => output ?? expect.unreachable(error.message)));
const HOLD = { code: `console.log('holding'); ${FOREVER}` };
const NAP = { code: 'await sleep(30); return process.pid' };

/** Each call gives the most calls that it saw at once. It stays until `expected` have met, and a little longer. */
const overlapping = (expected) => ({
  code: `const all = (globalThis.all ??= new Set());
    const me = { most: 0 };
    all.add(me);
    for (const each of all) each.most = Math.max(each.most, all.size);
    while (me.most < ${expected}) await sleep(1);
    await sleep(20);
    all.delete(me);
    return me.most;`,
});
const outputsOf = async (results) => (await results).map(({ output }) => output);

test('calls overlap in one process only without side effects, and never with one that must be alone', async () => {
  const { run } = startRunner();
  const [shared, exclusive] = [makeSkill(SCRIPTED, { side_effect: false }), makeSkill(SCRIPTED)];
  expect(await outputsOf(times(4, () => run(shared, overlapping(4))))).toEqual([4, 4, 4, 4]);
  expect(await outputsOf(times(3, () => run(exclusive, overlapping(1))))).toEqual([1, 1, 1]);
  const mixed = await outputsOf(times(6, (index) => run(shared, overlapping(1), { alone: index % 2 === 1 })));
  expect(mixed.filter((_, index) => index % 2 === 1)).toEqual([1, 1, 1]);
});

test('slow calls each get a process', async () => {
  const { run, printed } = startRunner();
  const skill = makeSkill(SCRIPTED);
  void times(5, () => run(skill, HOLD));
  await vi.waitUntil(() => printed('holding').length === 5, WAIT);
  expect(new Set(printed('holding').map(({ call_id }) => call_id)).size).toBe(5);
});

test('one skill never takes every process, and the cap holds', async () => {
  const { run, printed, peak } = startRunner({ limits: { processes: 4 } });
  const slow = makeSkill(SCRIPTED);
  void times(10, () => run(slow, HOLD));
  await vi.waitUntil(() => printed('holding').length === 3, WAIT);
  const others = await times(4, (index) => run(makeSkill(SCRIPTED, { id: `other-${index}` })));
  expect(pidsOf(others).size).toBe(4);
  expect(printed('holding')).toHaveLength(3);
  expect(peak.processes).toBe(4);
});

test('a skill under steady load gives its only process up to one that has none', async () => {
  const { run, peak } = startRunner({ limits: { processes: 1 } });
  const busy = makeSkill(SCRIPTED, { side_effect: false });
  await run(busy);
  let other;
  const load = times(3, async () => {
    while (!other) expect(await run(busy, NAP)).toHaveProperty('output');
  });
  other = await run(makeSkill(SCRIPTED, { id: 'other' }));
  await load;
  expect(other).toHaveProperty('output');
  expect(peak.processes).toBe(1);
});

test('waiting calls are bounded, ordered and cancellable, and have not begun', async () => {
  const { run, begin, printed } = startRunner({ limits: { processes: 1, queue: 3 } });
  const skill = makeSkill(SCRIPTED);
  const holder = begin(skill, HOLD);
  await vi.waitUntil(() => printed('holding').length, WAIT);
  const count = { code: 'return (globalThis.n = (globalThis.n ?? 0) + 1)' };
  const [low, high, dropped] = [10, 90, 50].map((priority) => begin(skill, count, { priority }));
  expect((await run(skill, count, { priority: 0 })).code).toBe('OVERLOADED');
  dropped.call.cancellation.cancel('disconnected');
  expect((await dropped.result).code).toBe('CANCELLED');
  expect([low, high, dropped].map(({ call }) => call.attempt.began)).toEqual([false, false, false]);
  holder.call.cancellation.cancel('cancelled');
  expect([await high.result, await low.result]).toEqual([{ output: 1 }, { output: 2 }]);
});

test('waiting for the first process counts against neither the queue nor the timeout', async () => {
  const { run } = startRunner();
  const code = `${SCRIPTED}; module.exports.onInit = () => sleep(500);`;
  const result = await run(makeSkill(code, { timeout_ms: 400 }), {}, { waitUntil: performance.now() + 1 });
  expect(result).toHaveProperty('output');
});

test('an idle process ends, after onDestroy, and lets go of its snapshot', async () => {
  const { run, alive, printed } = startRunner({ limits: { idle_ms: 50 } });
  const skill = makeSkill(`${SCRIPTED}; module.exports.onDestroy = () => console.log('destroyed');`);
  expect(await run(skill, { code: 'await sleep(150); return 1' })).toEqual({ output: 1 });
  expect(skill.code.ready.pins).toBe(1);
  await vi.waitUntil(() => alive().length === 0 && skill.code.ready.pins === 0, WAIT);
  expect(printed('destroyed')).toHaveLength(1);
  expect(await run(skill)).toHaveProperty('output');
});

test.each([
  ['heap', 'new Array(250_000).fill(0.5)'],
  ['Buffer', 'Buffer.alloc(12e6, 1)'],
])('a slow %s leak retires its process before a call fails', async (_, leaked) => {
  const { run } = startRunner();
  const skill = makeSkill(SCRIPTED, { limits: { memory_mb: 48 } });
  const code = `(globalThis.all ??= []).push(${leaked}); await sleep(6); return process.pid`;
  const results = [];
  for (let round = 0; round < 36; round++) results.push(await run(skill, { code }));
  expect(pidsOf(results).size).toBeGreaterThan(1);
});

test('a process near its memory limit takes fewer calls, until it recovers', async () => {
  const { run } = startRunner({ limits: { processes: 1 } });
  const skill = makeSkill(SCRIPTED, { side_effect: false, limits: { calls_per_process: 16 } });
  const widest = async (least) => Math.max(...(await outputsOf(times(8, () => run(skill, overlapping(least))))));
  expect(await widest(8)).toBe(8);
  const { output: pid } = await run(skill, {
    code: 'globalThis.held = new ArrayBuffer(260e6, { maxByteLength: 260e6 }); await sleep(20); return process.pid',
  });
  expect(await widest(1)).toBeLessThanOrEqual(2);
  await run(skill, { code: 'held.resize(0); await sleep(20)' });
  expect(await widest(8)).toBe(8);
  expect(await run(skill)).toEqual({ output: pid });
});

test('a first call takes a spare, and the spare is replaced', async () => {
  const { run, alive } = startRunner({ keepSpares: true });
  await vi.waitUntil(() => alive().length === 2, WAIT);
  const spares = alive().map(({ pid }) => pid);
  expect(spares).toContain((await run(makeSkill(SCRIPTED))).output);
  expect(spares).not.toContain((await run(makeSkill(SCRIPTED, { limits: { memory_mb: 64 } }))).output);
  await vi.waitUntil(() => alive().length === 4, WAIT);
});
