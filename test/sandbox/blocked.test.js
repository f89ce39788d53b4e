import { expect, test, vi } from 'vitest';
import { makeSkill, SCRIPTED, startRunner, WAIT } from '../kinds/harness.js';
import { skill } from '../support/project.js';
import { PYTHON } from '../support/python.js';
import { startProject } from '../support/runtime.js';

const RUNAWAY = "/^(a+)+$/.test('a'.repeat(60) + '!')";
const SHARING = { timeout_ms: 600_000, limits: { calls_per_process: 64 } };
const tenOf = (make) => Promise.all(Array.from({ length: 10 }, (_, index) => make(index)));
const NUMBERS = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9];
const CODE = {
  Node: `module.exports = ({ n }) => { if (n !== undefined) return n; console.log('blocking'); ${RUNAWAY} };`,
  Python: {
    'main.py': `import re
def execute(input, context):
    if "n" in input:
        return input["n"]
    print("blocking")
    re.match("(a+)+$", "a" * 60 + "!")
`,
  },
};

test.for(Object.keys(CODE))('calls behind a runaway regex in %s move to another process', async (name, { skip }) => {
  if (name === 'Python' && !PYTHON) skip();
  const { run, printed } = startRunner();
  const blocked = makeSkill(CODE[name], SHARING);
  void run(blocked);
  await vi.waitUntil(() => printed('blocking').length, WAIT);
  expect(await tenOf((n) => run(blocked, { n }))).toEqual(NUMBERS.map((output) => ({ output })));
});

test('a moved call does not run again when its first process comes back', async () => {
  const { run, printed } = startRunner();
  const blocked = makeSkill(SCRIPTED, SHARING);
  const pause = 'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000)';
  const first = run(blocked, { code: `console.log('blocking'); ${pause}; await sleep(50); return process.pid` });
  await vi.waitUntil(() => printed('blocking').length, WAIT);
  const others = await tenOf((n) => run(blocked, { code: `console.log('effect ${n}'); return process.pid` }));
  expect(others).not.toContainEqual(await first);
  expect(printed('effect')).toHaveLength(10);
});

const CLOCK_SET_BACK = {
  Node: `module.exports = async ({ n }) => {
    if (n !== undefined) return console.log('effect', n), process.pid;
    console.log('blocking');
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000);
    const { now } = Date;
    Date.now = () => now() - 3_600_000;
    await new Promise((resolve) => setTimeout(resolve, 50));
    return process.pid;
  };`,
  Python: {
    'main.py': `import asyncio, os, time
async def execute(input, context):
    if "n" in input:
        print("effect", input["n"])
        return os.getpid()
    print("blocking")
    time.sleep(1)
    now = time.time
    time.time = lambda: now() - 3600
    await asyncio.sleep(0.05)
    return os.getpid()
`,
  },
};

test.for(Object.keys(CLOCK_SET_BACK))('a wall clock set back doubles no moved call in %s', async (name, { skip }) => {
  if (name === 'Python' && !PYTHON) skip();
  const { run, printed } = startRunner();
  const blocked = makeSkill(CLOCK_SET_BACK[name], SHARING);
  const first = run(blocked);
  await vi.waitUntil(() => printed('blocking').length, WAIT);
  const others = await tenOf((n) => run(blocked, { n }));
  expect(await first).toEqual({ output: expect.any(Number) });
  expect(others).not.toContainEqual(await first);
  expect(printed('effect')).toHaveLength(10);
});

test('a process that an ended call left blocked is replaced', async () => {
  const { run, printed } = startRunner();
  const blocked = makeSkill(SCRIPTED, { timeout_ms: 600_000 });
  await run(blocked, { code: `setTimeout(() => { console.log('blocking'); ${RUNAWAY} }, 20)` });
  await vi.waitUntil(() => printed('blocking').length, WAIT);
  expect(await run(blocked, { code: 'return 1' })).toEqual({ output: 1 });
});

test('without side effects, calls that had begun start again too', async () => {
  const { call } = await startProject(skill('match', SCRIPTED, { side_effect: false, timeout_ms: 600_000 }));
  await call('match', { code: 'globalThis.first = true' });
  // It runs away only in the first process, so that the test leaves nothing spinning.
  const codes = [
    'await sleep(300); return 0',
    'await sleep(300); return 1',
    `if (globalThis.first) ${RUNAWAY}; return 2`,
  ];
  const results = await Promise.all(codes.map((code) => call('match', { code })));
  expect(results.map(({ output }) => output)).toEqual([0, 1, 2]);
});
