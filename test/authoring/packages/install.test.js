import { generateKeyPairSync } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { planInstall } from '../../../src/authoring/packages/install.js';
import { apply } from '../../../src/authoring/packages/installed.js';
import { formatLock, readLock } from '../../../src/authoring/packages/lockfile.js';
import { restore } from '../../../src/authoring/packages/restore.js';
import { describeReview } from '../../../src/authoring/packages/review.js';
import { uninstall } from '../../../src/authoring/packages/uninstall.js';
import { runCli } from '../../support/cli.js';
import { ECHO, makeProject, skill, writeFiles } from '../../support/project.js';
import { install, manual, newProject, packFolder } from './support.js';

const FIXTURES = new URL('./fixtures', import.meta.url);
const LOCKFILE = 'skillyard-lock.json';
const textOf = ({ dir }, path = 'skills/greet/SKILL.md') => readFileSync(join(dir, path), 'utf8');

test('the command line: sign, refuse without consent, install, grant, uninstall', async () => {
  const author = makeProject(skill('echo', ECHO, { required_secrets: ['KEY'] }));
  const [key, out] = [join(author, 'key.pem'), join(author, 'echo.tgz')];
  const signer = (await runCli(author, ['keygen', '--out', key])).stdout.trim();
  const packed = await runCli(author, ['pack', 'echo', '--out', out, '--sign', key, '--json']);
  expect(JSON.parse(packed.stdout)).toMatchObject({ name: 'echo', signer });

  const dir = makeProject();
  const refused = await runCli(dir, ['install', out], { stdin: 'y\n' });
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringMatching(/secrets +KEY[^]*add --yes/) });
  expect(readdirSync(dir)).toEqual(['.skillyard']);
  const agreed = await runCli(dir, ['install', out, '--yes', '--signer', signer]);
  expect(agreed).toMatchObject({ status: 0, stderr: expect.stringContaining('secret set KEY --skill echo') });
  rmSync(join(dir, 'skills/echo'), { recursive: true });
  expect((await runCli(dir, ['install'])).status).toBe(0);
  expect((await runCli(dir, ['secret', 'set', 'KEY', '--skill', 'echo'], { stdin: 'a-long-value' })).status).toBe(0);
  expect((await runCli(dir, ['uninstall', 'echo'])).stdout).toBe('Removed skills/echo.\n');
  expect(JSON.parse((await runCli(dir, ['secret', 'list', '--json'])).stdout)).toMatchObject([{ grants: [] }]);
  const audited = JSON.parse((await runCli(dir, ['audit', '--action', 'package', '--json'])).stdout);
  expect(audited).toMatchObject([
    { action: 'package.removed', subject: 'skills/echo' },
    { action: 'package.restored', subject: 'skills/echo' },
    { action: 'package.installed', subject: 'skills/echo', detail: { name: 'echo', signer, source: out } },
  ]);
});

test('an update shows what changed, and every skill inside', async () => {
  const project = newProject();
  const version = (manifest, ...more) => join(makeProject(skill('a', ECHO, manifest), ...more), 'skills/a');
  await install(project, version({ version: '1.0.0', side_effect: false, approval_required: true, tags: ['old'] }));
  const wider = {
    version: '2.0.0',
    description: 'A.\n  hosts none',
    network_policy: { allowed_hosts: ['*.example.com'] },
    required_secrets: ['KEY'],
    dependencies: ['pay'],
    emits: ['paid'],
    triggers: [{ event: 'due' }],
    group: 'finance',
    limits: { memory_mb: 512 },
    filesystem: { scratch: true },
  };
  const text = version(wider, skill('hidden', ECHO, { required_secrets: ['OTHER'] }, 'a/lib'));
  const lines = describeReview((await planInstall(project, { text }, [])).review)
    .replace(/ +/g, ' ')
    .split('\n');
  expect(lines.filter((line) => /^[+-]/.test(line))).toEqual([
    '+ hosts *.example.com',
    '+ secrets KEY',
    '+ dependencies pay',
    '+ events paid',
    '+ triggers event due',
    '- side effects no',
    '+ side effects yes',
    '- approval for each call',
    '+ approval not needed',
    '- tags old',
    '+ group finance',
    '- memory 128 MB',
    '+ memory 512 MB',
    '- scratch no',
    '+ scratch yes',
  ]);
  expect(lines).toEqual(
    expect.arrayContaining([
      'a 1.0.0 → 2.0.0 (code)',
      ' files changed skill.yaml',
      ' description A. hosts none',
      'hidden 0.0.0 (code)',
      ' secrets OTHER',
    ]),
  );
  expect(textOf(project, 'skills/a/skill.yaml')).toContain('1.0.0');
});

test('a changed or dropped signer needs --signer, even in another folder', async () => {
  const signed = (text) => packFolder(makeProject(manual(text)), { key: generateKeyPairSync('ed25519').privateKey });
  const [first, second, unsigned] = [await signed('One.'), await signed('Two.'), makeProject(manual('Three.'))];
  const project = newProject();
  await expect(install(project, first.file, { signer: second.signer })).rejects.toThrow(/not what --signer asks/);
  await install(project, first.file);
  await expect(install(project, second.file, { force: true })).rejects.toThrow(`add --signer ${second.signer}`);
  await expect(install(project, unsigned, { as: 'other' })).rejects.toThrow('add --signer none');
  expect(textOf(project)).toContain('One.');
  await install(project, second.file, { signer: second.signer });
  await install(project, unsigned, { signer: 'none' });
  expect(readLock(project.dir).packages['skills/greet'].signer).toBeUndefined();
});

test('local work is never lost', async () => {
  const [first, second] = [makeProject(manual('One.')), makeProject(manual('Two.'))];
  const project = newProject({ 'skills/greet/notes.txt': 'mine' });
  await expect(install(project, first)).rejects.toThrow(/was not installed from a package/);
  const { kept } = await install(project, first, { force: true });
  expect(textOf(project, `${kept}/notes.txt`)).toBe('mine');

  const plan = await planInstall(project, { text: second }, []);
  writeFiles(project.dir, { 'skills/greet/.env': 'A=1' });
  await expect(apply(project, plan.change)).rejects.toThrow(/holds .env/);
  writeFiles(project.dir, { 'skills/greet/SKILL.md': 'edited' });
  await expect(uninstall(project, 'greet', false)).rejects.toThrow(/has local edits/);
  expect(await restore(project, false)).toMatchObject([
    { status: 'failed', error: expect.stringMatching(/local edits/) },
  ]);
  const [restored] = await restore(project, true);
  expect([textOf(project, `${restored.kept}/SKILL.md`), textOf(project)]).toEqual([
    'edited',
    manual('One.')['SKILL.md'],
  ]);

  // Generated types are nobody's work, so the update gets as far as the lockfile.
  writeFiles(project.dir, { 'skills/greet/.skill.d.ts': '' });
  mkdirSync(join(project.dir, `.${LOCKFILE}.tmp`));
  await expect(install(project, second)).rejects.toThrow(/cannot be written/);
  expect(textOf(project)).toContain('One.');
  expect(readdirSync(join(project.dir, 'skills'))).toEqual(['.replaced', 'greet']);
});

test('refuses a place that would break or bury other skills', async () => {
  const source = makeProject(manual());
  const attempt = (folder, options, id = 'other') =>
    expect(install(newProject(), source, options, [{ id, version: '0.0.0', folder, granted: [] }])).rejects;
  await attempt('skills/team/greet', {}, 'greet').toThrow(/already in skills\/team\/greet/);
  await attempt('skills/greet/other', { force: true }).toThrow(/holds other skills/);
  await attempt('skills/other', { as: 'other/inner' }).toThrow(/inside skills\/other/);
  const own = newProject({ 'skills/greet/SKILL.md': manual()['SKILL.md'] });
  await expect(install(own, join(own.dir, 'skills/greet'))).rejects.toThrow(/in skills\/greet already/);
  await attempt('skills/other', { as: '../out' }).toThrow(/is not a folder/);
  await expect(install(newProject(), makeProject({ 'notes/a.md': '' }))).rejects.toThrow(/no skill that loads/);
});

test('restores what a pulled lockfile names, and fails clearly where the source has changed', async () => {
  const [first, second, third] = [manual('One.'), manual('Two.'), manual('Bye.', 'bye')].map((one) => makeProject(one));
  const [mine, theirs] = [newProject(), newProject()];
  await install(mine, first);
  await Promise.all([install(theirs, second), install(theirs, third)]);
  writeFiles(mine.dir, { [LOCKFILE]: textOf(theirs, LOCKFILE) });
  writeFiles(third, { extra: '' });
  expect(await restore(mine, false)).toMatchObject([
    { folder: 'skills/bye', status: 'failed', error: expect.stringContaining('no longer has the files') },
    { folder: 'skills/greet', status: 'restored' },
  ]);
  expect([textOf(mine), existsSync(join(mine.dir, 'skills/bye'))]).toEqual([textOf(theirs), false]);
});

test('format 1 of the lockfile is frozen', async () => {
  const project = newProject();
  cpSync(FIXTURES, project.dir, { recursive: true });
  const frozen = textOf(project, 'lock-format-1.txt');
  writeFiles(project.dir, { [LOCKFILE]: `\ufeff${frozen.replaceAll('\n', '\r\n')}` });
  expect(formatLock(readLock(project.dir))).toBe(frozen);
  await uninstall(project, 'from-git', false);
  await uninstall(project, 'skills/team/from-folder', false);
  expect(await restore(project, false)).toEqual([{ folder: 'skills/greet', status: 'restored' }]);
  expect(textOf(project, 'skills/greet/index.js')).toBe('module.exports = () => "hello";\n');
  rmSync(join(project.dir, LOCKFILE));
  await install(project, join(project.dir, 'greet-1.0.0.tgz'));
  expect(JSON.parse(textOf(project, LOCKFILE)).packages['skills/greet']).toEqual(
    JSON.parse(frozen).packages['skills/greet'],
  );

  for (const [text, message] of [
    ['{"format": 2, "packages": []}', /format 2.*Upgrade Skillyard/],
    [frozen.replace('skills/greet', 'skills/../greet'), /not a folder under skills/],
    [frozen.replace('\n', '\n<<<<<<< HEAD\n'), /merge conflict/],
    [frozen.replace('sha256', 'md5'), /digest is wrong/],
  ]) {
    writeFiles(project.dir, { [LOCKFILE]: text });
    await expect(restore(project, false)).rejects.toThrow(message);
  }
});
