import { execFileSync } from 'node:child_process';
import fs, { cpSync, existsSync, readFileSync, symlinkSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { DEFAULT_SETTINGS } from '../../src/config/settings.js';
import { DataStore } from '../../src/sandbox/folders/data-store.js';
import { openDatabase } from '../../src/store/open-database.js';
import { openStateFolder } from '../../src/store/state-folder.js';
import { FOREVER, SCRIPTED } from '../kinds/harness.js';
import { makeProject, skill, writeFiles } from '../support/project.js';
import { OPERATOR, openProject, startProject } from '../support/runtime.js';

const DATA = { filesystem: { data: true } };
const COUNTER = `const fs = require('fs');
module.exports = (_, { folders }) => {
  fs.appendFileSync(folders.data + '/count', 'x');
  return fs.statSync(folders.data + '/count').size;
};`;
const as = (id, tenant) => ({ caller: { ...OPERATOR, id, ...(tenant && { tenant }) } });

test('each caller has its own data, which outlasts a restart, a backup and a new version', async () => {
  const first = await startProject(
    skill('own', COUNTER, DATA),
    skill('all', COUNTER, { ...DATA, isolation: 'shared' }),
  );
  const counts = [];
  for (const id of ['own', 'all'])
    for (const who of [as('a'), as('a'), as('a', 'north')]) counts.push((await first.call(id, {}, who)).output);
  expect(counts).toEqual([1, 2, 1, 1, 2, 3]);
  await first.runtime.close();

  const dir = makeProject();
  cpSync(first.dir, dir, { recursive: true });
  writeFiles(dir, skill('own', COUNTER, { ...DATA, version: '2.0.0' }, 'own-2'));
  const { call, runtime } = await openProject(dir, { longLived: false });
  expect((await call('own@2.0.0', {}, as('a'))).output).toBe(3);
  const listed = await runtime.data.list();
  expect(listed.map(({ name, user, tenant }) => [name, user, tenant].join()).sort()).toEqual([
    'all,,',
    'own,a,',
    'own,a,north',
  ]);

  // What a program may leave is neither followed nor opened.
  const outside = makeProject({ kept: 'canary' });
  const { path } = listed.find(({ user, tenant }) => user === 'a' && !tenant);
  symlinkSync(outside, join(path, 'link'));
  execFileSync('mkfifo', [join(path, 'pipe')]);
  expect((await runtime.data.list('own')).find((each) => each.path === path).bytes).toBe(3 * 4096);
  expect(await runtime.data.delete('own', { id: 'a' })).toBe(1);
  expect([existsSync(path), readFileSync(join(outside, 'kept'), 'utf8')]).toEqual([false, 'canary']);
  expect((await call('own@2.0.0', {}, as('a'))).output).toBe(1);
  expect((await runtime.data.list('own')).length).toBe(2);
  expect(await runtime.data.delete('../..')).toBeUndefined();
});

test('over its quota a skill is ended, and may only read and delete until its data fits', async () => {
  const { call } = await startProject(
    { 'skillyard.yaml': 'files: { data_bytes: 1000000 }' },
    skill('big', SCRIPTED, DATA),
  );
  const run = (code) => call('big', { code: `const fs = require('fs'); process.chdir(context.folders.data); ${code}` });
  const { error } = await run(`for (const name of 'abc') fs.writeFileSync(name, Buffer.alloc(6e5)); ${FOREVER}`);
  expect(error).toMatchObject({ code: 'TOO_LARGE', message: expect.stringContaining('files.data_bytes') });
  expect((await run("fs.writeFileSync('d', 'x')")).error.message).toMatch(/EACCES.*full/s);
  expect((await run("fs.rmSync('a'); fs.rmSync('b'); return fs.readFileSync('c').length")).output).toBe(6e5);
  expect((await run("fs.writeFileSync('d', 'x'); return fs.readdirSync('.')")).output).toEqual(['c', 'd']);
});

test('no caller writes data while its disk is nearly full', async ({ onTestFinished }) => {
  const { call } = await startProject(skill('own', COUNTER, DATA));
  const disk = vi.spyOn(fs, 'statfsSync').mockReturnValue({ bavail: 10, blocks: 1e6, bsize: 4096 });
  const restore = () => {
    disk.mockRestore();
    syncBuiltinESMExports();
  };
  onTestFinished(restore);
  syncBuiltinESMExports();
  expect((await call('own')).error.message).toContain('only read and delete');
  restore();
  expect((await call('own')).output).toBe(1);
});

test('a trial load gets an empty data folder', async () => {
  const code = `exports.onInit = ({ folders }) => require('fs').writeFileSync(folders.data + '/a', ''); exports.execute = () => 1;`;
  const { runtime } = await startProject(skill('all', code, { ...DATA, isolation: 'shared' }));
  expect((await runtime.skills.check(OPERATOR)).problems).toEqual([]);
  expect(await runtime.data.list()).toEqual([]);
});

test('in a cluster, only nodes with the same volume serve the data', async ({ onTestFinished }) => {
  const dir = makeProject();
  const stateDir = openStateFolder(dir);
  const db = await openDatabase(stateDir);
  onTestFinished(() => db.close());
  const node = (data_folder) => {
    const settings = () => ({ ...DEFAULT_SETTINGS, files: { ...DEFAULT_SETTINGS.files, data_folder } });
    return new DataStore({ dir, stateDir, db, settings, clustered: true });
  };
  await expect(node(undefined).open('notes', 'a')).rejects.toThrow('files: { data_folder:');
  const paths = await Promise.all([node('one').open('notes', 'a'), node('one').open('notes', 'a')]);
  expect(paths[0]).toBe(paths[1]);
  for (const act of ['open', 'list', 'delete', 'check'])
    await expect(node('two')[act]('notes'), act).rejects.toThrow('on another volume');
  await node('two').open('other', 'a');
});
