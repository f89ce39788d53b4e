import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { usableCores } from '../../src/config/cpu-quota.js';
import { ActivityMeter } from '../../src/sandbox/pool/activity.js';
import { GROWTH_TICK_MS, Growth } from '../../src/sandbox/pool/growth.js';
import { makeSkill, SCRIPTED, startRunner, WAIT } from '../kinds/harness.js';
import { makeProject } from '../support/project.js';

/** A model of callers in a closed loop. Gives the pool's size after each tick. */
function simulate({ cores, callers, cpuMs, sleepMs = 0, serving = 1, ticks = 200, coresLeft = cores, host }) {
  const growth = new Growth(cores);
  let due = 0;
  return Array.from({ length: ticks }, () => {
    const callMs = Math.max(cpuMs + sleepMs, (serving * cpuMs) / coresLeft);
    for (due += (serving * GROWTH_TICK_MS) / callMs; due >= 1; due--) growth.record(callMs);
    const waitingCalls = callers - serving;
    const activity = { running: cpuMs / callMs, runnable: 1 - sleepMs / callMs };
    const occupied = callMs > 1000 ? serving : 0;
    const demand = { waitingCalls, wanted: waitingCalls, serving, occupied, starting: 0, ...activity };
    return (serving += growth.tick({ ...demand, hostBusy: 0.2, hostLagMs: 0, ...host }));
  });
}

describe.each([2, 4, 16])('on %i cores', (cores) => {
  test.each([0.05, 3, 60])('calls that compute for %d ms get a process for each core', (cpuMs) => {
    expect(Math.max(...simulate({ cores, callers: 500, cpuMs }))).toBe(cores);
    expect(Math.max(...simulate({ cores, callers: 500, cpuMs, coresLeft: cores / 2 }))).toBe(cores);
  });

  test('calls that sleep get a process each at full speed, though other programs and the host are busy', () => {
    const busy = { coresLeft: 0.5, host: { hostBusy: 1, hostLagMs: 5 } };
    const sizes = simulate({ cores, callers: 200, cpuMs: 0.5, sleepMs: 500, ...busy });
    expect(sizes[10 + Math.ceil(200 / (2 * cores))]).toBe(200);
  });

  test('calls that sleep briefly get enough to fill the cores, unless they wait for the host', () => {
    const work = { cores, callers: 500, cpuMs: 1, sleepMs: 3 };
    expect(simulate(work).at(-1)).toBeGreaterThanOrEqual(cores * 3);
    expect(simulate(work).at(-1)).toBeLessThanOrEqual(cores * 4);
    expect(simulate({ ...work, sleepMs: 30, host: { hostBusy: 1, hostLagMs: 10 } }).at(-1)).toBe(cores);
  });

  test('a pool that is too large for calls that compute shrinks', () => {
    const size = simulate({ cores, callers: 64, serving: 64, cpuMs: 2, ticks: 400 }).at(-1);
    expect(size).toBeGreaterThanOrEqual(cores);
    expect(size).toBeLessThan(cores * 1.5);
  });

  test('calls that compute without end let the next one in, ever more slowly', () => {
    const sizes = simulate({ cores, callers: 500, cpuMs: 1e9, ticks: 500 });
    expect(sizes[50]).toBeGreaterThan(cores);
    expect(sizes.at(-1)).toBeGreaterThan(sizes.at(-110));
    expect(sizes.at(-1)).toBeLessThanOrEqual(cores * 5);
  });
});

test('a quota lowers the number of cores', () => {
  expect(usableCores([makeProject({ 'cpu.max': '50000 100000\n' })])).toBe(1);
  expect(usableCores([makeProject({ 'cpu.max': 'max 100000\n' })])).toBe(usableCores([]));
});

test.runIf(process.platform === 'linux').each([
  ['computes', 'for (;;);', ({ runnable }) => runnable > 0.9],
  ['is blocked', 'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)', ({ runnable }) => runnable < 0.1],
])('the meter sees that a process %s', async (_, code, isRight) => {
  const child = spawn(process.execPath, ['-e', `require('fs').writeSync(1, 'ready'); ${code}`]);
  onTestFinished(() => child.kill('SIGKILL'));
  await once(child.stdout, 'data');
  const meter = new ActivityMeter();
  let right = 0;
  await vi.waitUntil(() => (right = isRight(meter.read([child.pid])) ? right + 1 : 0) === 5, { ...WAIT, interval: 20 });
});

test.runIf(usableCores() <= 8)('a short call gets past calls that compute on every core', async () => {
  const { run } = startRunner();
  const skill = makeSkill(SCRIPTED, { timeout_ms: 600_000 });
  for (let core = 0; core < Math.max(usableCores(), 2); core++) void run(skill, { code: 'for (;;);' });
  expect(await run(skill, { code: 'return 1' })).toEqual({ output: 1 });
});

test.runIf(process.platform === 'linux')('calls that could share a process spread out once they compute', async () => {
  const { run } = startRunner();
  const skill = makeSkill(SCRIPTED, { side_effect: false });
  const code =
    'const { user } = process.cpuUsage(); while (process.cpuUsage().user < user + 10_000); return process.pid';
  const processesOfRound = async () =>
    new Set(await Promise.all([1, 2, 3, 4].map(async () => (await run(skill, { code })).output))).size;
  await expect.poll(processesOfRound, { ...WAIT, interval: 1 }).toBeGreaterThan(1);
});
