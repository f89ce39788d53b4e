import { cpSync, existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ECHO, skill, writeFiles } from '../support/project.js';
import { execute, skillA, until, watching } from './open.js';

const returning = (value) => `module.exports = () => ${value};`;
const FAILURE = { severity: 'error', file: 'skills/a/index.js', message: 'It threw.' };

const nextSnapshot = (code, previous) =>
  until(() => {
    expect(code.ready?.digest ?? previous?.digest).not.toBe(previous?.digest);
    return code.ready;
  });

test('sees skills/ appear, 23 folders copied in, moved, and removed', async () => {
  const staged = Array.from({ length: 23 }, (_, n) => skill(`s${n}`, ECHO, {}, `../staged/s${n}`));
  const { dir, catalog, ids, entry } = await watching(...staged);
  let changes = 0;
  catalog.onChange(() => changes++);
  cpSync(join(dir, 'staged'), join(dir, 'skills/team'), { recursive: true });
  await until(() => expect(ids()).toHaveLength(23));
  expect(changes).toBeGreaterThan(0);

  renameSync(join(dir, 'skills/team'), join(dir, 'skills/crew'));
  await until(() => expect(entry('s1')).toMatchObject({ folder: 'skills/crew/s1', broken: false }));
  writeFiles(dir, skill('s1', ECHO, { description: 'Moved.' }, 'crew/s1'));
  await until(() => expect(entry('s1').description).toBe('Moved.'));

  rmSync(join(dir, 'skills'), { recursive: true });
  await until(() => expect(ids()).toEqual([]));
  writeFiles(dir, skill('again', ECHO));
  await until(() => expect(ids()).toEqual(['again']));
});

test('follows saves by rename in a subfolder, and keeps the Skill object', async () => {
  const { dir, entry } = await watching(
    skillA({ 'index.js': returning('require("./lib/deep/n")'), 'lib/deep/n.js': 'module.exports = 0' }),
  );
  const before = entry('a').skill;
  let snapshot = await nextSnapshot(before.code);
  for (const n of [1, 2]) {
    writeFiles(dir, { 'skills/a/lib/deep/.n.tmp': `module.exports = ${n}` });
    renameSync(join(dir, 'skills/a/lib/deep/.n.tmp'), join(dir, 'skills/a/lib/deep/n.js'));
    snapshot = await nextSnapshot(before.code, snapshot);
    expect(await execute(snapshot)).toBe(n);
  }
  expect(entry('a').skill).toBe(before);
});

test('code that no longer builds leaves the last good snapshot under the current manifest', async () => {
  const { dir, entry, logs } = await watching(skill('a', returning(1)));
  const good = await nextSnapshot(entry('a').skill.code);
  writeFiles(dir, skill('a', 'broken(', { timeout_ms: 5 }));
  await until(() => expect(entry('a').problems).toMatchObject([{ file: 'skills/a/index.js', line: 1 }]));
  expect(entry('a')).toMatchObject({ broken: false, skill: { manifest: { timeout_ms: 5 } } });
  expect(await entry('a').skill.code.prepare()).toBe(good);
  expect(logs).toContainEqual(expect.objectContaining({ level: 'error', skill: 'a' }));

  writeFiles(dir, skill('a', returning(2)));
  expect(await execute(await nextSnapshot(entry('a').skill.code, good))).toBe(2);
  expect(entry('a').problems).toEqual([]);
});

test('code that no longer loads gives way to the last that did', async () => {
  const { dir, entry } = await watching(skill('a', returning(1)));
  const { code } = entry('a').skill;
  const good = await code.prepare();
  code.reportLoaded(good);
  for (const n of [1, 2]) {
    writeFiles(dir, skill('a', `throw new Error("${n}")`));
    expect(code.reportFailed(await nextSnapshot(code, good), FAILURE)).toBe(true);
    code.reportLoaded(good);
    expect(code.ready).toBe(good);
    expect(entry('a')).toMatchObject({ broken: false, problems: [FAILURE] });
  }
});

test('a broken manifest takes the skill down under the id that it had', async () => {
  const { dir, entry } = await watching(skill('a', ECHO, { version: '1.2.0' }, 'folder'));
  writeFiles(dir, { 'skills/folder/skill.yaml': '{{' });
  await until(() => expect(entry('a')).toMatchObject({ version: '1.2.0', broken: true, skill: undefined }));
});

test('removing a twin mends the other', async () => {
  const { dir, entry } = await watching(skill('a', ECHO), skill('a', ECHO, {}, 'copy'));
  expect(entry('a').broken).toBe(true);
  rmSync(join(dir, 'skills/copy/skill.yaml'));
  await until(() => expect(entry('a').broken).toBe(false));
});

test('a replaced snapshot is collected unless it is pinned', async () => {
  const { dir, catalog, entry } = await watching(skill('a', returning(0)));
  const { code } = entry('a').skill;
  const snapshots = [await code.prepare()];
  snapshots[0].pin();
  for (const n of [1, 2]) {
    writeFiles(dir, skill('a', returning(n)));
    snapshots.push(await nextSnapshot(code, snapshots.at(-1)));
    code.reportLoaded(snapshots.at(-1));
  }
  await catalog.close();
  expect(snapshots.map(({ path }) => existsSync(path))).toEqual([true, false, true]);
});
