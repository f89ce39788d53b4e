import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { makeProject, skill, writeFiles } from '../support/project.js';
import { OPERATOR, openProject } from '../support/runtime.js';
import { openYard } from '../support/yard.js';

const COUNTER = `const fs = require('fs');
module.exports = (_, { folders }) => {
  fs.appendFileSync(folders.data + '/count', 'x');
  return { count: fs.statSync(folders.data + '/count').size, docs: fs.readdirSync(folders.docs) };
};`;
const filesystem = { data: true, folders: { docs: 'read' } };
const grant = (path) => ({ 'skillyard.yaml': `skills: { notes: { folders: { docs: ${path} } } }`, 'docs/a': '' });

test('an operator installs a skill with folders, and decides who gets its data afterwards', async () => {
  const source = join(makeProject(skill('notes', COUNTER, { filesystem })), 'skills/notes');
  const dir = makeProject({ 'skills/.keep': '' });
  const cli = async (...args) => {
    const { status, stdout, stderr } = await runCli(dir, args);
    return `${status} ${stdout}${stderr}`;
  };
  const line = 'skills: { notes: { folders: { docs: PATH } } }';
  const installed = await cli('install', source, '--yes');
  expect(installed).toMatch(/data +kept for each caller\n +folders +docs \(read\)/);
  expect(installed).toContain(line);
  writeFiles(dir, grant('.'));
  expect(await cli('doctor')).toMatch(/^1 .*FAILED +folder +"docs" of notes holds the project's \.skillyard/s);
  expect(await cli('check')).toMatch(/^1 .*skills\.notes\.folders\.docs in skillyard\.yaml holds/s);
  writeFiles(dir, grant('docs'));
  expect(await cli('show', 'notes')).toMatch(/folder_paths:\s+(\{ )?docs: docs/);
  expect(await cli('run', 'notes')).toMatch(/count\W+1/);
  expect(await cli('data', 'list')).toMatch(/notes +operator +4096/);

  expect(await cli('uninstall', 'notes')).toContain('is held back');
  expect(await cli('install', source, '--yes')).toContain('the folder docs is docs');
  const { yard } = await openYard(dir);
  expect((await yard.call('notes', {})).error.message).toContain('skillyard data keep notes');
  await yard.data.keep('notes');
  expect((await yard.call('notes', {})).output.count).toBe(2);
  await expect(yard.data.delete('notes', { user: '' })).rejects.toMatchObject({ code: 'INVALID_INPUT' });
  // Another process deletes it, while this one has a process that holds the folder.
  const [{ path }] = await yard.data.list();
  expect(await cli('data', 'delete', 'notes', '--all')).toMatch(/^0 Deleted/);
  expect(existsSync(path)).toBe(false);
  expect((await yard.call('notes', {})).output.count).toBe(1);
});

test('each example starts with empty data, and with the folders that it names', async () => {
  const examples = [
    { input: {}, folders: { docs: './test/docs/' }, output: { count: 1, docs: ['b'] } },
    { input: {}, output: { count: 1, docs: [] } },
  ];
  const dir = makeProject(skill('notes', COUNTER, { filesystem, examples }), grant('docs'), {
    'skills/notes/test/docs/b': 'x',
  });
  const { status, stdout, stderr } = await runCli(dir, ['test', 'notes']);
  expect(status, stdout + stderr).toBe(0);
  expect(existsSync(join(dir, '.skillyard/data'))).toBe(false);
  await runCli(dir, ['types', 'notes']);
  expect(readFileSync(join(dir, 'skills/notes/.skill.d.ts'), 'utf8')).toContain(
    "folders: { readonly 'docs': string; readonly 'data': string; }",
  );
});

test("a secret's grant lapses when programs, data or folders widen, and holds when they narrow", async () => {
  const dir = makeProject();
  const lapseWith = async (manifest, path, granting = false) => {
    writeFiles(dir, { ...skill('notes', COUNTER, { required_secrets: ['KEY'], ...manifest }), ...grant(path) });
    const { runtime } = await openProject(dir, { longLived: false });
    const secrets = await runtime.secrets.ofProject();
    if (granting) await secrets.set(OPERATOR, 'KEY', 'a-long-value', 'notes');
    const [{ grants }] = await secrets.list(OPERATOR);
    await runtime.close();
    return grants[0].lapsed?.replace('the skill may now ', '');
  };
  const writes = { filesystem: { data: true, folders: { docs: 'write' } } };
  await lapseWith({}, 'docs', true);
  expect(await lapseWith({ filesystem, programs: ['git'] }, 'docs')).toBe(
    'run git and keep data and read the folder "docs"',
  );
  expect(await lapseWith({ filesystem }, 'docs', true)).toBeUndefined();
  expect(await lapseWith({ filesystem }, 'other')).toBe('read the folder "docs"');
  expect(await lapseWith(writes, 'docs')).toBe('write the folder "docs"');
  expect(await lapseWith({ filesystem, isolation: 'shared' }, 'docs')).toBe('keep data that all callers share');
  await lapseWith(writes, 'docs', true);
  expect(await lapseWith({ filesystem: { folders: filesystem.folders } }, 'docs')).toBeUndefined();
});
