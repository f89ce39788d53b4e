import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ECHO, makeProject, skill, writeFiles } from '../support/project.js';
import { openProject } from '../support/runtime.js';
import { until, watching } from './open.js';

const DRY_RUN = { input_schema: { properties: { dry_run: { type: 'boolean' } } } };

test.each([
  ['at once', false],
  ['one after the other', true],
])('earlier code does not serve a new schema, when manifest and code are saved %s', async (_, apart) => {
  const { entry, dir } = await watching(skill('a', ECHO));
  const { code } = entry('a').skill;
  code.reportLoaded(await code.prepare());
  if (apart) {
    writeFiles(dir, skill('a', ECHO, DRY_RUN));
    await until(() => expect(entry('a').skill.stated).toContain('input_schema'));
    code.reportLoaded(await code.prepare());
  }
  writeFiles(dir, skill('a', 'module.exports = (', DRY_RUN));
  await until(() => expect(entry('a').broken).toBe(true));
  await expect(entry('a').skill.code.prepare()).rejects.toMatchObject({ code: 'SKILL_UNAVAILABLE' });
});

test('the newest code gets another turn after it failed to load, later each time', async () => {
  const { entry, dir } = await watching(skill('a', ECHO));
  const { code } = entry('a').skill;
  const old = await code.prepare();
  code.reportLoaded(old);
  writeFiles(dir, skill('a', `${ECHO} // new`));
  await until(() => expect(code.ready?.digest ?? old.digest).not.toBe(old.digest));
  const newest = code.ready;
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => vi.useRealTimers());
  for (const waitMs of [2000, 4000]) {
    expect(code.reportFailed(newest, { severity: 'error', file: 'index.js', message: 'No database.' })).toBe(true);
    vi.setSystemTime(Date.now() + waitMs - 1);
    expect(code.ready).toBe(old);
    vi.setSystemTime(Date.now() + 1);
    expect(code.ready).toBe(newest);
  }
  code.reportLoaded(newest);
  expect(entry('a').problems).toEqual([]);
});

test('a server builds again after its state folder is deleted, and loads a module once', async () => {
  const plugins = `import { names } from './registry.js';
    export default async () => { await import('./' + 'plugin.js'); return names; };`;
  const dir = makeProject(skill('a', ECHO, { side_effect: false }), skill('plugged', plugins), {
    'skills/plugged/registry.js': 'export const names = [];',
    'skills/plugged/plugin.js': "import { names } from './registry.js'; names.push('plugin');",
  });
  const { runtime, call } = await openProject(dir);
  expect(await call('plugged')).toMatchObject({ output: ['plugin'] });
  await runtime.skills.find({ id: 'operator', roles: ['admin'] }, 'a').code.prepare();
  rmSync(join(dir, '.skillyard'), { recursive: true });
  expect(await call('a', { n: 1 })).toMatchObject({ output: { n: 1 } });
  expect(statSync(join(dir, '.skillyard')).mode & 0o777).toBe(0o700);
});
