import { expect, test, vi } from 'vitest';
import { makeSkill, SCRIPTED, startRunner, WAIT } from '../kinds/harness.js';
import { skill } from '../support/project.js';
import { PYTHON } from '../support/python.js';
import { OPERATOR, startProject } from '../support/runtime.js';

const as = (id, more) => ({ caller: { id, roles: [], door: 'library', ...more } });
const SCRATCH = { filesystem: { scratch: true } };
const START = "const fs = require('fs'); const dir = require('os').tmpdir();";
const COUNTERS = {
  Node: 'let count = 0; module.exports = () => ++count;',
  Python: { 'main.py': 'seen = []\ndef execute(input, context):\n    seen.append(1)\n    return len(seen)\n' },
};

test.for(Object.keys(COUNTERS))('a %s process serves one caller, unless it is shared', async (language, { skip }) => {
  if (language === 'Python' && !PYTHON) skip();
  const { run } = startRunner();
  const callers = [as('42', { tenant: 'a' }), as('42', { tenant: 'b' }), as('42', { session: 's' })];
  const counts = async (manifest) => {
    const counter = makeSkill(COUNTERS[language], manifest);
    const outputs = [];
    for (const caller of [...callers, callers[0]]) outputs.push((await run(counter, {}, caller)).output);
    return outputs;
  };
  expect(await counts({})).toEqual([1, 1, 1, 2]);
  expect(await counts({ isolation: 'shared' })).toEqual([1, 2, 3, 4]);
});

test('a warmed process goes to its first caller, and to nobody after', async () => {
  const { run, runner, alive } = startRunner();
  const warmed = makeSkill(SCRIPTED);
  runner.warm(warmed);
  await vi.waitUntil(() => alive().length === 1, WAIT);
  const [{ pid }] = alive();
  expect((await run(warmed, {}, as('a'))).output).toBe(pid);
  runner.warm(warmed);
  expect((await run(warmed, {}, as('b'))).output).not.toBe(pid);
});

test("a shared process does not tell one caller of another's late rejection", async () => {
  const { run, printed } = startRunner();
  const shared = makeSkill(SCRIPTED, { isolation: 'shared' });
  await run(shared, { code: "new Promise((_, no) => (globalThis.fail = () => no(new Error('card 4111'))))" }, as('a'));
  const { error } = await run(shared, { code: 'fail(); await sleep(20000)' }, as('b'));
  expect(error.code).toBe('PROCESS_CRASHED');
  expect(JSON.stringify([error.message, error.details])).not.toContain('4111');
  expect(printed('card 4111').map(({ call_id }) => call_id)).toEqual([undefined]);
});

test('a later caller of a shared process finds only the files that loading made', async () => {
  const { run } = startRunner();
  const loading = `${START} fs.mkdirSync(dir + '/work'); fs.writeFileSync(dir + '/work/model', '');`;
  const shared = makeSkill(loading + SCRIPTED, { ...SCRATCH, isolation: 'shared' });
  const list = { code: `${START} return [process.pid, ...fs.readdirSync(dir, { recursive: true }).sort()]` };
  await run(shared, { code: `${START} for (const f of ['/a', '/work/b']) fs.writeFileSync(dir + f, '')` }, as('a'));
  const [pid, ...own] = (await run(shared, list, as('a'))).output;
  expect(own).toEqual(['a', 'work', 'work/b', 'work/model']);
  expect((await run(shared, list, as('b'))).output).toEqual([pid, 'work', 'work/model']);
});

test.each(['caller', 'shared'])('calls that overlap have their own scratch folders (%s)', async (isolation) => {
  const { call } = await startProject(skill('convert', SCRIPTED, { ...SCRATCH, side_effect: false, isolation }));
  const convert = async (text) => {
    const code = `${START} fs.writeFileSync(dir + '/out', '${text}'); await sleep(100); return fs.readFileSync(dir + '/out', 'utf8')`;
    return (await call('convert', { code })).output;
  };
  expect(await Promise.all(['a', 'b', 'c'].map(convert))).toEqual(['a', 'b', 'c']);
});

test('show tells whom a process serves, where the manifest is silent too', async () => {
  const { runtime } = await startProject(skill('own', SCRIPTED), skill('pooled', SCRIPTED, { isolation: 'shared' }));
  expect((await runtime.skills.show(OPERATOR, 'own')).isolation).toBe('caller');
  expect((await runtime.skills.show(OPERATOR, 'pooled')).isolation).toBe('shared');
});
