import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { judgeCanary } from '../../src/catalog/releases/canary-verdict.js';
import { DAY_MS } from '../../src/core/durations.js';
import { runCli } from '../support/cli.js';
import { makeProject, skill, writeFiles } from '../support/project.js';
import { seededRandom } from '../support/random.js';
import { OPERATOR, openProject, startProject } from '../support/runtime.js';
import { until } from '../support/until.js';

const PLAIN = { side_effect: false, retry_policy: { max_attempts: 1 } };
const version = (number, manifest = {}, code = 'module.exports = () => null;') =>
  skill('tool', code, { ...PLAIN, version: number, ...manifest }, `tool-${number}`);
const served = async (call, ref = 'tool', more = {}) => {
  const result = await call(ref, {}, more);
  return result.ok ? result.version : result.error.code;
};

test('with no record, the newest version of the lowest major is current', async () => {
  const { call } = await startProject(...['1.2.0', '1.10.0', '1.11.0-rc.1', '2.0.0'].map((number) => version(number)));
  const refs = ['tool', 'tool@1.2.0', 'tool@^1', 'tool@^2', 'tool@3', 'tool@', 'tol'];
  expect(await Promise.all(refs.map((ref) => served(call, ref)))).toEqual([
    '1.10.0',
    '1.2.0',
    '1.10.0',
    '2.0.0',
    ...Array(3).fill('SKILL_NOT_FOUND'),
  ]);
  expect((await call('tol')).error.details.suggestions).toEqual(['tool']);
});

test('a version added beside the current one waits for promote, across restarts', async () => {
  const first = await startProject(version('1.0.0'));
  writeFiles(first.dir, version('1.1.0'));
  await until(async () => (await served(first.call, 'tool@1.1.0')) === '1.1.0');
  expect(await served(first.call)).toBe('1.0.0');
  await first.runtime.close();
  const second = await openProject(first.dir);
  expect(await served(second.call)).toBe('1.0.0');
  expect((await runCli(first.dir, ['promote', 'tool@1.1.0'])).status).toBe(0);
  await until(async () => (await served(second.call)) === '1.1.0');
});

test('the current version of a removed skill is remembered for 30 days from its last removal', async () => {
  const { dir, runtime } = await startProject(version('1.0.0'));
  await runtime.close();
  writeFiles(dir, version('1.1.0'));
  onTestFinished(() => vi.useRealTimers());
  const servedAfter = async (days) => {
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + days * DAY_MS, shouldAdvanceTime: true });
    const project = await openProject(dir);
    return served(project.call).finally(() => project.runtime.close());
  };
  const awayFor = async (days) => {
    renameSync(join(dir, 'skills'), join(dir, 'away'));
    for (const wait of [0, days]) expect(await servedAfter(wait)).toBe('SKILL_NOT_FOUND');
    renameSync(join(dir, 'away'), join(dir, 'skills'));
    return servedAfter(0);
  };
  expect([await awayFor(29), await awayFor(29), await awayFor(31)]).toEqual(['1.0.0', '1.0.0', '1.1.0']);
});

test('an edit in place serves at once, and a broken one sends no traffic elsewhere', async () => {
  const { call, dir, runtime } = await startProject(version('1.0.0'), version('2.0.0'));
  const manifest = 'skills/tool-1.0.0/skill.yaml';
  writeFiles(dir, { [manifest]: version('3.0.0')['skills/tool-3.0.0/skill.yaml'] });
  await until(async () => (await served(call)) === '3.0.0');
  await runtime.close();
  writeFiles(dir, { [manifest]: '{{{' });
  expect(await served((await openProject(dir)).call)).toBe('SKILL_UNAVAILABLE');
});

test('a missing current version hands its traffic to no other major, and gets it back', async () => {
  const { call, dir, runtime } = await startProject(
    version('1.0.0'),
    version('2.0.0'),
    version('3.0.0', {}, 'throw new Error("bug");'),
  );
  renameSync(join(dir, 'skills/tool-1.0.0'), join(dir, 'away'));
  await until(async () => (await call('tool')).error?.message.includes('skillyard promote'));
  await expect(runtime.releases.promote(OPERATOR, 'tool@3.0.0')).rejects.toThrow('bug');
  renameSync(join(dir, 'away'), join(dir, 'skills/tool-1.0.0'));
  await until(async () => (await served(call)) === '1.0.0');
});

test('a process that has not seen the promoted version does not undo the promotion', async () => {
  const dir = makeProject(version('1.0.0'));
  const stale = await openProject(dir, { longLived: false });
  writeFiles(dir, version('1.1.0'));
  const noticed = new Promise((resolve) => stale.runtime.skills.onChange(resolve));
  await runCli(dir, ['promote', 'tool@1.1.0']);
  await noticed;
  await stale.runtime.close();
  expect(await served((await openProject(dir)).call)).toBe('1.1.0');
});

test('disable, enable and deprecate reach a running process', async () => {
  const { call, dir, runtime } = await startProject(version('1.0.0'), version('2.0.0'));
  await runCli(dir, ['disable', 'tool', '--note', 'leaks']);
  await until(async () => (await served(call)) === 'SKILL_UNAVAILABLE');
  expect((await call('tool@2.0.0')).error.message).toContain('leaks');
  expect(runtime.skills.callable(OPERATOR)).toEqual([]);
  await runCli(dir, ['enable', 'tool@1.0.0']);
  await until(async () => (await served(call)) === '1.0.0');
  await call('tool', {}, { caller: { id: 'reports', roles: ['admin'], door: 'http' } });
  const callers = await runtime.releases.deprecate(OPERATOR, 'tool');
  expect(callers).toContainEqual(expect.objectContaining({ caller: 'reports', calls: 1 }));
  expect((await runtime.skills.list(OPERATOR)).map(({ status }) => status)).toEqual(['deprecated', 'disabled']);
  expect(await served(call)).toBe('1.0.0');
});

test('a rollout gives its share, sticky for a session, and raising it moves none back', async () => {
  const { call, dir, runtime } = await startProject(version('1.0.0'), version('2.0.0'));
  await expect(runtime.releases.rollout(OPERATOR, 'tool@2.0.0', { percent: 10 })).rejects.toThrow('--allow-major');
  await expect(runtime.releases.rollout(OPERATOR, 'tool@^2', { percent: 10 })).rejects.toThrow('exact version');
  await expect(runtime.releases.rollout(OPERATOR, 'tool@2.0.0', { percent: 101 })).rejects.toThrow('0 to 100');
  await Promise.all([call('tool@1.0.0'), call('tool@2.0.0')]);
  const onCandidate = async (percent, caller = call) => {
    await runtime.releases.rollout(OPERATOR, 'tool@2.0.0', { percent, allowMajor: true });
    const sessions = [];
    for (let i = 0; i < 400; i++)
      if ((await served(caller, 'tool', { sessionId: `s${i}` })) === '2.0.0') sessions.push(i);
    return sessions;
  };
  const few = await onCandidate(20);
  expect(few.length).toBeGreaterThan(55);
  expect(few.length).toBeLessThan(105);
  expect(await onCandidate(20, (await openProject(dir)).call)).toEqual(few);
  expect(await onCandidate(60)).toEqual(expect.arrayContaining(few));
  expect(await onCandidate(0)).toEqual([]);
});

test.for([
  ['fails', 'module.exports = () => { throw new Error("bug"); };', 'calls failed'],
  ['is slow', 'module.exports = () => new Promise((resolve) => setTimeout(resolve, 200));', 'median call'],
])('a candidate that %s is rolled back', async ([, code, reason]) => {
  const { call, runtime } = await startProject(version('1.0.0'), version('2.0.0', {}, code));
  for (let i = 0; i < 30; i++) await call('tool');
  await runtime.releases.rollout(OPERATOR, 'tool@2.0.0', { percent: 100, allowMajor: true });
  await Promise.all(Array.from({ length: 12 }, () => call('tool')));
  const note = await until(async () => (await runtime.skills.show(OPERATOR, 'tool')).note);
  expect(note).toContain(reason);
  expect(await served(call)).toBe('1.0.0');
});

describe('the verdict on a canary', () => {
  const random = seededRandom(1);
  const samples = (count, errorRate) =>
    Array.from({ length: count }, () => ({ failed: random() < errorRate, durationMs: 100 + 400 * random() }));

  test('rarely blames a version that is as good as the current one', () => {
    const blamed = Array.from({ length: 200 }, (_, i) => judgeCanary(samples(10 + i, 0.1), samples(200, 0.1)));
    expect(blamed.filter(Boolean).length).toBeLessThanOrEqual(1);
  });

  test('blames one that fails a third of its calls', () => {
    expect(judgeCanary(samples(60, 0.33), samples(200, 0.02))).toContain('failed');
  });
});

describe('check', () => {
  const needs = (...required) => ({ input_schema: { type: 'object', properties: { a: {}, b: {} }, required } });
  const problems = async (dir) => {
    const { runtime } = await openProject(dir, { longLived: false });
    const found = await runtime.skills.check(OPERATOR);
    await runtime.close();
    return found.problems.filter(({ message }) => message.includes('breaking'));
  };

  test('reports a breaking change under a minor version, not under a major one', async () => {
    const dir = makeProject(
      version('1.0.0', needs('a')),
      version('1.1.0', needs('a', 'b')),
      version('2.0.0', needs('b')),
    );
    expect(await problems(dir)).toMatchObject([{ severity: 'error', file: 'skills/tool-1.1.0/skill.yaml' }]);
  });

  test('remembers a version that was edited in place', async () => {
    const dir = makeProject(skill('tool', 'module.exports = () => null;', { version: '1.0.0', ...needs('a') }));
    expect(await problems(dir)).toEqual([]);
    writeFiles(dir, skill('tool', 'module.exports = () => null;', { version: '1.0.1', ...needs('a', 'b') }));
    expect(await problems(dir)).toMatchObject([{ fix: expect.stringContaining('2.0.0') }]);
  });
});
