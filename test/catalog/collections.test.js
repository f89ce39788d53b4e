import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { ECHO, makeProject, skill, writeFiles } from '../support/project.js';
import { open, start, until, watching } from './open.js';

const manual = (folder, name = folder.split('/').at(-1)) => ({
  [`skills/${folder}/SKILL.md`]: `---\nname: ${name}\ndescription: Does ${name}.\n---\nText of ${folder}.`,
});
const idsOf = (catalog) =>
  Object.fromEntries(catalog.entries().map(({ folder, id, broken }) => [folder.slice(7), broken ? 'broken' : id]));

test('finds skills in dot-folders, deep down and inside one another', async () => {
  const { catalog } = await start(
    manual('c/skills/.curated/a'),
    manual('c/plugins/p/skills/b'),
    manual('c/plugins/p/skills/b/parts/c'),
    skill('d', ECHO, {}, 'c/plugins/p/skills/d'),
    manual('c/.git/e'),
    manual('.replaced/f'),
  );
  expect(Object.values(idsOf(catalog))).toEqual(['a', 'b', 'c', 'd']);
  expect(catalog.problems).toEqual([]);
});

test('warns of each skill that it does not load, and loads a linked one once', async () => {
  const dir = makeProject(
    manual('c/a'),
    manual('c/a/.claude/b'),
    manual('.off'),
    manual('../elsewhere'),
    skill('code', ECHO),
    manual('code/private'),
    skill('old', ECHO, {}, '.old/old'),
    { 'skills/c/a/sample/SKILL.md': 'No frontmatter.' },
  );
  mkdirSync(join(dir, 'skills/c/.codex/copy'), { recursive: true });
  symlinkSync('../a', join(dir, 'skills/c/.codex/a'));
  symlinkSync('../../a/SKILL.md', join(dir, 'skills/c/.codex/copy/SKILL.md'));
  symlinkSync('../../../elsewhere', join(dir, 'skills/c/.codex/out'));
  const { catalog } = await open(dir);
  expect(idsOf(catalog)).toEqual({ 'c/a': 'a', code: 'code' });
  expect(catalog.problems.map(({ severity, file }) => `${severity} ${file.slice(7)}`).sort()).toEqual([
    'warning .off/SKILL.md',
    'warning .old/old/skill.yaml',
    'warning c/.codex/out',
    'warning c/a/.claude/b/SKILL.md',
    'warning c/a/sample/SKILL.md',
    'warning code/private/SKILL.md',
  ]);
});

test('Chinese names give distinct ids that do not depend on the folder', async () => {
  const names = ['周报', '月报', 'PDF合并', 'PDF拆分'];
  const idsIn = async (prefix) => {
    const ids = idsOf((await start(...names.map((name) => manual(prefix + name)))).catalog);
    return names.map((name) => ids[prefix + name]);
  };
  const ids = await idsIn('');
  expect(ids.join(' ')).toMatch(/^(skill-[\da-f]{8} ){2}pdf-[\da-f]{8} pdf-[\da-f]{8}$/);
  expect(new Set(ids).size).toBe(4);
  expect(await idsIn('c/plugins/p/skills/')).toEqual(ids);
  const alone = await start(manual('PDF合并'), manual('weekly', '周报'));
  expect(idsOf(alone.catalog)).toEqual({ PDF合并: 'pdf', weekly: 'weekly' });
});

test('a shared name breaks neither skill, and stays with the one nearer the top', async () => {
  const { catalog } = await start(
    ...['one/pdf', 'two/pdf', 'own', 'one/own', 'one/near', 'two/.curated/near', 'one/code'].map((at) => manual(at)),
    ...['big/plugins/x/skills/run', 'big/plugins/y/skills/run'].map((at) => manual(at)),
    skill('code', ECHO),
  );
  expect(idsOf(catalog)).toEqual({
    'one/pdf': 'one-pdf',
    'two/pdf': 'two-pdf',
    own: 'own',
    'one/own': 'one-own',
    'one/near': 'near',
    'two/.curated/near': 'two-near',
    code: 'code',
    'one/code': 'one-code',
    'big/plugins/x/skills/run': 'x-run',
    'big/plugins/y/skills/run': 'y-run',
  });
});

test('a running project follows a dot-folder that comes and goes', async () => {
  const { catalog, dir } = await watching(manual('one/deep/er/pdf'));
  writeFiles(dir, manual('.curated/pdf'));
  await until(() => expect(idsOf(catalog)).toEqual({ 'one/deep/er/pdf': 'one-pdf', '.curated/pdf': 'curated-pdf' }));
  rmSync(join(dir, 'skills/.curated'), { recursive: true });
  await until(() => expect(idsOf(catalog)).toEqual({ 'one/deep/er/pdf': 'pdf' }));
});

test('installs two repositories of one name whole, and restores them', async () => {
  const home = makeProject(
    manual('../ann/skills/.curated/pdf'),
    manual('../bob/skills/plugins/p/skills/pdf'),
    manual('../bob/skills/周报'),
    {
      'bob/skills/bad/SKILL.md': 'No frontmatter.',
      'ann/skills/LICENSE': 'MIT',
      'ann/skills/.curated/pdf/.env': 'A=1',
    },
  );
  symlinkSync('../../LICENSE', join(home, 'ann/skills/.curated/pdf/terms'));
  const dir = makeProject({ 'skills/.keep': '' });
  const shown = [];
  for (const cwd of [join(home, 'ann/skills'), join(home, 'bob/skills')]) {
    for (const command of ['init -q', 'add -Af', '-c user.name=t -c user.email=t@example.com commit -qm first'])
      execFileSync('git', command.split(' '), { cwd });
    shown.push((await runCli(dir, ['install', `file://${cwd}`, '--yes'])).stderr);
  }
  expect(shown[0]).toMatch(/left out.*pdf\/terms/);
  expect(shown[1]).toContain('This will not load: bad/SKILL.md');
  expect(['LICENSE', '.curated/pdf/.env'].map((path) => existsSync(join(dir, 'skills/ann-skills', path)))).toEqual([
    true,
    false,
  ]);
  expect(shown[1]).toContain('is given the name "bob-skills-pdf"');
  rmSync(join(dir, 'skills/bob-skills'), { recursive: true });
  const restored = JSON.stringify(JSON.parse((await runCli(dir, ['install', '--json'])).stdout));
  expect(restored).toMatch(/ann-skills","status":"unchanged.*bob-skills","status":"restored/);
  expect(Object.values(idsOf((await open(dir)).catalog))).toEqual([
    'broken',
    'bob-skills-pdf',
    'pdf',
    expect.stringMatching(/^skill-/),
  ]);
});

test('a skill that is copied in and takes an id works, whatever version had the id before', async () => {
  const dir = makeProject({
    'skills/a/b/c/pdf/SKILL.md': '---\nname: pdf\ndescription: Old.\nversion: 1.0.0\n---\nOld.',
  });
  expect((await runCli(dir, ['run', 'pdf'])).stdout).toContain('Old.');
  writeFiles(dir, manual('pdf'));
  expect((await runCli(dir, ['run', 'pdf'])).stdout).toContain('Text of pdf.');
  expect((await runCli(dir, ['run', 'a-pdf'])).stdout).toContain('Old.');
});

test('warns where skills of two collections pass for versions of one', async () => {
  const other = { 'skills/two/pdf/SKILL.md': '---\nname: pdf\ndescription: Another.\nversion: 1.0.0\n---\n' };
  const { catalog } = await start(manual('one/pdf'), other);
  expect(catalog.versionsOf('pdf').map(({ problems }) => problems[0]?.message)).toEqual([
    undefined,
    expect.stringContaining('a version of the skill in skills/one/pdf'),
  ]);
});
