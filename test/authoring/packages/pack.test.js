import { chmodSync, existsSync, readFileSync, rmSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readPackage } from '../../../src/authoring/packages/archive.js';
import { execute, open } from '../../catalog/open.js';
import { startRegistry } from '../../catalog/registry.js';
import { makeProject, writeFiles } from '../../support/project.js';
import { install, limits, manual, newProject, packFolder } from './support.js';

test('gives the same bytes whatever the times, modes and leftovers, and reports what it saved', async () => {
  const first = await packFolder(makeProject(manual(), { 'b/c.txt': 'c', 'a.txt': 'c' }));
  const folder = makeProject({ 'b/c.txt': 'c', '.env': 'A=1', 'node_modules/x/big.js': 'x'.repeat(50_000) }, manual());
  symlinkSync('b/c.txt', join(folder, 'a.txt'));
  utimesSync(join(folder, 'SKILL.md'), 5, 5);
  chmodSync(join(folder, 'b/c.txt'), 0o700);
  const second = await packFolder(folder, { out: join(folder, 'out.tgz') });
  expect(second).toMatchObject({ digest: first.digest, left_out: ['.env', 'node_modules'] });
  expect(second.saved_bytes).toBeGreaterThan(49_000);
  await packFolder(folder, { out: second.file });
  expect(readFileSync(second.file)).toEqual(readFileSync(first.file));

  await expect(packFolder(folder, { out: join(folder, 'b/c.txt') })).rejects.toThrow(/is not a package/);
  symlinkSync(first.file, join(folder, 'outside'));
  await expect(packFolder(folder)).rejects.toThrow(/"outside" is a link/);
});

test('names the Python requirements that it does not carry', async () => {
  const report = await packFolder(makeProject(manual(), { 'requirements.txt': 'httpx == 0.28.1 # a client\r\n' }));
  expect(report.not_carried).toEqual(['httpx==0.28.1']);
  const { review } = await install(newProject(), report.file);
  expect(review).toMatchObject({
    libraries: { added: ['httpx==0.28.1'] },
    notes: [expect.stringMatching(/fetch httpx==0.28.1/)],
  });
});

test('shows the server of an MCP tool, which it does not carry', async () => {
  const manifest = 'id: echo\ndescription: Echoes.\nmcp: { npm: some-server@1.2.3, args: [stdio], tool: echo }';
  const report = await packFolder(makeProject({ 'skill.yaml': manifest }));
  expect(report.not_carried).toEqual(['some-server@1.2.3']);
  const { permissions } = (await install(newProject(), report.file)).review.skills[0];
  expect(permissions[0]).toMatchObject({ name: 'mcp_server', added: ['npm some-server@1.2.3 stdio', 'tool echo'] });
});

test('refuses a credential and broken code, and writes nothing', async () => {
  const out = join(makeProject(), 'out.tgz');
  const error = await packFolder(makeProject(manual(`ghp_${'a1'.repeat(18)}`)), { out }).catch((caught) => caught);
  expect(error.message).toContain('SKILL.md:5: This looks like a GitHub token.');
  expect(JSON.stringify(error)).not.toContain('a1a1');
  const broken = makeProject({ 'skill.yaml': 'id: a\ndescription: A.', 'index.js': 'export default (' });
  await expect(packFolder(broken, { out })).rejects.toThrow(/index.js:1/);
  expect(existsSync(out)).toBe(false);
});

test('carries production dependencies, pins them, and needs no registry afterwards', async () => {
  const { requests, url } = await startRegistry([
    { name: 'pad', version: '1.0.0', dependencies: { leaf: '1' }, optionalDependencies: { mac: '1', aix: '1' } },
    { name: 'leaf', version: '1.0.0' },
    { name: 'leaf', version: '2.0.0' },
    { name: 'mac', version: '1.0.0', os: ['darwin'] },
    { name: 'aix', version: '1.0.0', os: ['aix'] },
  ]);
  const description = { dependencies: { pad: '^1', other: 'npm:leaf@2', leaf: '2' }, devDependencies: { tool: '1' } };
  const folder = makeProject({
    'skill.yaml': 'id: a\ndescription: A.',
    'index.js': 'module.exports = () => [require("pad"), require("other"), require("pad/node_modules/leaf")];',
    'package.json': JSON.stringify(description),
  });
  const report = await packFolder(folder);
  expect(report.dependencies.toSorted()).toEqual(['leaf@1.0.0', 'leaf@2.0.0', 'mac@1.0.0', 'pad@1.0.0']);
  const { files } = await readPackage(readFileSync(report.file), limits);
  expect(readFileSync(join(folder, 'package-lock.json'))).toEqual(files.get('package-lock.json'));
  expect(String(files.get('package-lock.json'))).not.toContain(url);

  requests.length = 0;
  const project = newProject();
  expect((await install(project, report.file)).review.libraries.added).toEqual([
    'pad@^1',
    'other@npm:leaf@2',
    'leaf@2',
  ]);
  const prepare = async () => (await open(project.dir)).entry('a').skill.code.prepare();
  const snapshot = await prepare();
  expect(await execute(snapshot)).toEqual(['1.0.0', '2.0.0', '1.0.0']);
  expect(existsSync(join(snapshot.path, 'node_modules/mac'))).toBe(process.platform === 'darwin');
  const installed = join(project.dir, 'skills/a');
  expect((await packFolder(installed)).digest).toBe(report.digest);
  expect(requests).toEqual([]);

  rmSync(join(project.dir, '.skillyard'), { recursive: true });
  writeFiles(project.dir, { 'skillyard.yaml': 'limits: { dependency_bytes: 4000 }' });
  await expect(prepare()).rejects.toThrow(/limits.dependency_bytes/);
  writeFiles(installed, { 'npm-packages/pad@1.0.0.tgz': files.get('npm-packages/leaf@1.0.0.tgz') });
  await expect(prepare()).rejects.toThrow(/pad@1.0.0 does not match its checksum/);
  writeFiles(folder, { 'package.json': JSON.stringify({ dependencies: { pad: '^2' } }) });
  await expect(packFolder(folder)).rejects.toThrow(/lockfile does not match/);
});
