import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeProject, writeFiles } from '../support/project.js';
import { execute, open, skillA, start } from './open.js';
import { startRegistry } from './registry.js';

const USES_PAD = 'module.exports = () => require("pad");';
const PADS = [
  { name: 'pad', version: '1.0.0' },
  { name: 'pad', version: '1.1.0' },
];

const using = (description, files = {}) =>
  skillA({ 'index.js': USES_PAD, 'package.json': JSON.stringify(description), ...files });
const prepare = async (...files) => (await start(...files)).entry('a').skill.code.prepare();
const lockOf = (packages) => ({ 'package-lock.json': JSON.stringify({ lockfileVersion: 3, packages }) });

test('installs for production with no scripts and no .npmrc, once for all edits', async () => {
  const marker = join(makeProject(), 'ran');
  const scripts = { preinstall: `touch ${marker}`, postinstall: `touch ${marker}`, prepare: `touch ${marker}` };
  const { url, requests } = await startRegistry([PADS[0], { ...PADS[1], scripts }]);
  const { dir, catalog, entry } = await start(
    using(
      { scripts, dependencies: { pad: '^1' }, devDependencies: { tool: 'file:../tool' } },
      {
        '.npmrc': `ignore-scripts=false\nregistry=${url}/npmrc`,
        'node_modules/pad/index.js': 'module.exports = "own"',
      },
    ),
  );
  await catalog.verify();
  expect([entry('a').problems, requests]).toEqual([[], []]);
  expect(await execute(await entry('a').skill.code.prepare())).toBe('1.1.0');
  expect(existsSync(marker)).toBe(false);
  expect(requests.filter((path) => !path.startsWith('/pad'))).toEqual([]);

  requests.length = 0;
  writeFiles(dir, skillA({ 'index.js': 'import pad from "pad"; export default () => `v${pad}`;' }));
  expect(await execute(await (await open(dir)).entry('a').skill.code.prepare())).toBe('v1.1.0');
  expect(requests).toEqual([]);
});

test("honours the lockfile's versions and checksums, but not its addresses", async () => {
  const { url, requests, published } = await startRegistry(PADS);
  const description = { dependencies: { pad: '^1' }, devDependencies: { tool: '1' } };
  const locked = ({ dist }) =>
    lockOf({
      '': description,
      'node_modules/pad': { version: '1.0.0', resolved: `${url}/elsewhere.tgz`, integrity: dist.integrity },
      'node_modules/tool': { version: '1.0.0', dev: true },
    });
  await expect(prepare(using(description, locked(published[1])))).rejects.toThrow(/integrity/i);
  expect(await execute(await prepare(using(description, locked(published[0]))))).toBe('1.0.0');
  expect(requests.filter((path) => !path.startsWith('/pad'))).toEqual([]);
});

test('says when the lockfile is out of date', async () => {
  await startRegistry(PADS);
  const stale = lockOf({ 'node_modules/pad': { version: '1.0.0' } });
  await expect(prepare(using({ dependencies: { pad: '1.1.0' } }, stale))).rejects.toThrow(/does not match/);
});

test.each(['file:../pad', '../pad', '..', 'pad.tgz', 'link:x', 'owner/repo', 'git+file:///pad', 'npm:pad@file:..'])(
  'refuses the dependency %s without running npm',
  async (range) => {
    const { catalog, entry } = await start(using({ dependencies: { pad: range } }));
    await catalog.verify();
    expect(entry('a').problems[0].message).toMatch(/does not come from an npm registry/);
  },
);

test('refuses a folder that a lockfile or another package brings in', async () => {
  const outside = makeProject({ 'package.json': '{"name":"inner","version":"1.0.0"}' });
  await startRegistry([{ ...PADS[0], dependencies: { inner: `file:${outside}` } }]);
  const description = { dependencies: { pad: '1' } };
  const linked = lockOf({ 'node_modules/pad': { resolved: outside, link: true } });
  await expect(prepare(using(description, linked))).rejects.toThrow(/does not come from an npm registry/);
  await expect(prepare(using(description))).rejects.toThrow(/does not come from an npm registry/);
});

test('names a package that the registry lacks, and gives up on a silent registry', async () => {
  await startRegistry([]);
  await expect(prepare(using({ dependencies: { pad: '1' } }))).rejects.toThrow(/404.*pad/);
  const hurried = { 'skillyard.yaml': 'limits: { install_ms: 700 }' };
  await expect(prepare(using({ dependencies: { silent: '1' } }), hurried)).rejects.toThrow(/limits.install_ms/);
});
