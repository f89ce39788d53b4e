import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { expect, test, vi } from 'vitest';
import { ECHO, makeProject, ROOT, skill as skillFiles } from '../support/project.js';
import { FOREVER, makeSkill, makeSnapshot, SCRIPTED, startRunner, WAIT } from './harness.js';

const BROKEN = "\nthrow new Error('no good');";

test('a new snapshot serves at once, and the old one finishes its calls and ends', async () => {
  const { run, alive, printed } = startRunner();
  const skill = makeSkill(SCRIPTED);
  const old = skill.code.ready;
  const running = run(skill, { code: "console.log('started'); await sleep(200); return 'old'" });
  await vi.waitUntil(() => printed('started').length, WAIT);
  skill.code.ready = makeSnapshot("module.exports = () => 'new'");
  expect([await run(skill), await running]).toEqual([{ output: 'new' }, { output: 'old' }]);
  await vi.waitUntil(() => alive().length === 1 && old.pins === 0, WAIT);
});

test('code that does not load gives way to the last good snapshot', async () => {
  const { run } = startRunner();
  const skill = makeSkill("module.exports = () => 'good'");
  await run(skill);
  skill.code.ready = makeSnapshot(BROKEN);
  expect(await Promise.all([run(skill), run(skill)])).toEqual([{ output: 'good' }, { output: 'good' }]);
  expect(skill.code.problems).toMatchObject([{ file: 'skills/tested/index.js', line: 2 }]);
});

test.each([BROKEN, 'process.exit(1)', 'module.exports = {}'])('a load failure starts no storm: %s', async (code) => {
  const { begin, children } = startRunner();
  const skill = makeSkill(code);
  for (let round = 0; round < 5; round++) {
    for (const { call, result } of Array.from({ length: 10 }, () => begin(skill))) {
      expect((await result).code).toBe('SKILL_UNAVAILABLE');
      expect(call.attempt.began).toBe(false);
    }
  }
  expect(children).toHaveLength(1);
  await vi.waitUntil(() => skill.code.ready.pins === 0, WAIT);
});

test('a process that is killed while it loads is replaced, and the code is not blamed', async () => {
  const { run, printed, children } = startRunner();
  const skill = makeSkill(`${SCRIPTED} module.exports.onInit = () => (console.log('loading'), sleep(300));`);
  const calls = [1, 2].map((n) => run(skill, { code: `return ${n}` }));
  await vi.waitUntil(() => printed('loading').length, WAIT);
  process.kill(children[0].pid, 'SIGKILL');
  expect(await Promise.all(calls)).toEqual([{ output: 1 }, { output: 2 }]);
  expect(skill.code.problems).toEqual([]);
});

test('a call can be cancelled while its skill is built or loaded', async () => {
  const { begin, printed } = startRunner();
  const building = makeSkill(ECHO);
  Object.assign(building.code, { ready: undefined, prepare: () => new Promise(() => {}) });
  const loading = makeSkill(`${ECHO} module.exports.onInit = async () => { console.log('loading'); ${FOREVER} };`);
  const calls = [begin(building), begin(loading)];
  await vi.waitUntil(() => printed('loading').length, WAIT);
  for (const { call, result } of calls) {
    call.cancellation.cancel('cancelled');
    expect([(await result).code, call.attempt.began]).toEqual(['CANCELLED', false]);
  }
});

test('tryLoad says why code does not load, and leaves no process', async () => {
  const { runner, alive } = startRunner();
  await runner.tryLoad(makeSkill(ECHO));
  await expect(runner.tryLoad(makeSkill(BROKEN))).rejects.toMatchObject({
    code: 'SKILL_UNAVAILABLE',
    message: expect.stringContaining('skills/tested/index.js:2): no good'),
  });
  expect(alive()).toEqual([]);
});

test('a prestarted process serves the first call', async () => {
  const { runner, run, children } = startRunner();
  runner.prestart();
  await vi.waitUntil(() => children.length, WAIT);
  expect(await run(makeSkill(SCRIPTED))).toEqual({ output: children[0].pid });
});

test('a skill that is not retained finishes its waiting calls, and ends', async () => {
  const { runner, run, alive } = startRunner();
  const [kept, dropped] = [makeSkill(SCRIPTED), makeSkill(SCRIPTED)];
  const [{ output: pid }] = await Promise.all([run(kept), run(dropped)]);
  const calls = [1, 2, 3].map((n) => run(dropped, { code: `await sleep(10); return ${n}` }));
  runner.retain(new Set([kept]));
  expect(await Promise.all(calls)).toEqual([{ output: 1 }, { output: 2 }, { output: 3 }]);
  await vi.waitUntil(() => alive().length === 1, WAIT);
  expect(alive()[0].pid).toBe(pid);
});

test('close cancels what runs, bounds onDestroy, and leaves no process', async () => {
  const { runner, run, alive, printed } = startRunner({ keepSpares: true });
  await run(makeSkill(`${ECHO} module.exports.onDestroy = () => { console.log('destroying'); for (;;); };`));
  const running = run(makeSkill(SCRIPTED), { code: `console.log('started'); ${FOREVER}` });
  await vi.waitUntil(() => printed('started').length, WAIT);
  await runner.close();
  expect((await running).code).toBe('CANCELLED');
  expect(printed('destroying')).toHaveLength(1);
  expect(alive()).toEqual([]);
});

test('a program that never closes its yard waits for its call, and then exits', async () => {
  const slow = 'module.exports = () => new Promise((resolve) => setTimeout(resolve, 50, "done"));';
  const dir = makeProject(skillFiles('slow', slow), { 'skillyard.yaml': 'limits: { idle_ms: 600000 }' });
  const program = `
    import { createYard } from '${pathToFileURL(join(ROOT, 'dist/index.js')).href}';
    const yard = await createYard({ dir: ${JSON.stringify(dir)} });
    console.log((await yard.call('slow', {})).output, (await yard.call('slow', {})).output);`;
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', program], {
    timeout: 50_000,
  });
  expect(stdout).toBe('done done\n');
});
