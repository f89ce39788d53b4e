import { expect, test } from 'vitest';
import { skill } from '../support/project.js';
import { startProject } from '../support/runtime.js';
import { until } from '../support/until.js';
import { FOREVER, SCRIPTED } from './harness.js';

const PURE = { side_effect: false, retry_policy: { max_attempts: 1 } };
const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));
const invoking = (id, code) => `context.invoke('${id}', { code: ${JSON.stringify(code)} })`;

test("invoke gives outputs and errors, and the host's record decides what an escaped one means", async () => {
  const { call, logs } = await startProject(
    skill('outer', SCRIPTED, {
      dependencies: ['reader', 'writer'],
      emits: ['done'],
      circuit_breaker: { min_calls: 1000 },
    }),
    skill('reader', SCRIPTED, PURE),
    skill('writer', SCRIPTED),
  );
  const run = (code) => call('outer', { code });
  const many =
    "return Promise.all(Array.from({ length: 300 }, (_, n) => context.invoke('reader', { code: 'return ' + n })))";
  expect((await run(many)).output).toEqual(Array.from({ length: 300 }, (_, n) => n));

  const refused = invoking('reader', "throw Object.assign(new Error('No such city.'), { code: 'INVALID_INPUT' })");
  expect((await run(`return ${refused}.catch((e) => [e.code, e.message, e.retryable, e.details])`)).output).toEqual([
    'INVALID_INPUT',
    'No such city.',
    false,
    {},
  ]);
  for (const handling of [
    'throw e',
    "e.code = 'FORBIDDEN'; e.message = 'forged'; throw e",
    "throw Object.assign(new Error('Wrapped', { cause: e }), { code: e.code })",
  ]) {
    expect((await run(`await ${refused}.catch((e) => { ${handling} })`)).error).toMatchObject({
      code: 'SKILL_EXECUTION_FAILED',
      message: expect.stringContaining('"reader" failed with INVALID_INPUT: No such city.'),
      details: { dependency: { skill: 'reader', code: 'INVALID_INPUT' } },
    });
  }
  expect((await run("await context.invoke('stranger')")).error.code).toBe('FORBIDDEN');
  expect((await run("await context.invoke('reader', { code: new Map() })")).error.message).toMatch(
    /input.code is a Map/,
  );
  expect((await run("await context.emit('done', { n: 1 })")).ok).toBe(true);
  expect((await run("await context.emit('other')")).error.message).toMatch(/may not emit "other"/);

  const disclaim = "throw Object.assign(new Error('Stop.'), { effect: 'none' })";
  const effectAfter = async (code) => (await run(`await ${code}.catch(() => {}); ${disclaim}`)).error.details.effect;
  expect(await effectAfter(invoking('reader', 'return 1'))).toBeUndefined();
  expect(await effectAfter(invoking('writer', disclaim))).toBeUndefined();
  expect(await effectAfter(invoking('writer', 'return 1'))).toBe('possible');
  expect(await effectAfter(invoking('writer', 'throw new Error()'))).toBe('possible');

  const hang = `context.signal.onabort = () => console.log('aborted'); await context.cache.set('began', true); ${FOREVER}`;
  const began = invoking('reader', "return (await context.cache.get('began')) ?? false");
  const left = await run(`${invoking('reader', hang)}; while (!(await ${began})); return process.pid`);
  await until(() => logs.some(({ message }) => message === 'aborted'));
  expect((await run('return process.pid')).output).toBe(left.output);
});

test('nested calls under a cap of two processes all finish, in a bounded number of processes', async () => {
  const relay = `module.exports = async ({ path: [next, ...path] }, context) =>
    [process.pid, ...(next ? await context.invoke(next, { path }) : [])];`;
  const { call } = await startProject(
    { 'skillyard.yaml': 'limits: { processes: 2 }' },
    skill('a', relay, { dependencies: ['b', 'c'] }),
    skill('b', relay, { dependencies: ['a', 'c'] }),
    skill('c', relay),
  );
  // Chains of three that cross each other, and a dependency that all share.
  const paths = [['a', 'b', 'c'], ['b', 'a', 'c'], ['a', 'c'], ['c']];
  const alive = (pid) => {
    try {
      return process.kill(pid, 0);
    } catch {
      return false;
    }
  };
  const seen = new Set();
  await times(24, async (index) => {
    const [first, ...path] = paths[index % paths.length];
    const { output, error } = await call(first, { path });
    expect(error).toBeUndefined();
    expect(output).toHaveLength(path.length + 1);
    for (const pid of output) seen.add(pid);
    expect([...seen].filter(alive).length).toBeLessThanOrEqual(8);
  });
});
