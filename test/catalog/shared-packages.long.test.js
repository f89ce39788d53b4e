import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { makeProject, skill } from '../support/project.js';
import { OPERATOR, openProject } from '../support/runtime.js';
import { startRegistry } from './registry.js';

const json = JSON.stringify;
const PACKAGES = [
  { name: 'pad', version: '1.0.0' },
  { name: 'pad', version: '1.1.0' },
  { name: 'pad', version: '2.0.0' },
  { name: 'wrap', version: '1.0.0', dependencies: { pad: '^1' }, code: 'module.exports = require("pad");' },
];
const WORKSPACE = {
  'package.json': json({ workspaces: ['packages/*'] }),
  'packages/a/package.json': json({
    name: 'a',
    dependencies: { b: 'workspace:*', pad: '^2', wrap: '^1', unused: '1' },
  }),
  'packages/a/index.ts':
    'import b from "b"; import pad from "pad"; import wrap from "wrap"; export default () => [pad, wrap, b];',
  'packages/b/package.json': json({ name: 'b', dependencies: { pad: '^1' } }),
  'packages/b/index.js': 'module.exports = require("pad");',
  'skills/one/skill.yaml': 'id: one\ndescription: One.\nentry: ../../packages/a/index.ts\n',
  ...skill('two', 'export { default } from "a";'),
};
const LOCKS = {
  npm: {
    'package-lock.json': json({
      lockfileVersion: 3,
      packages: {
        'node_modules/pad': { version: '1.0.0' },
        'node_modules/wrap': { version: '1.0.0', dependencies: { pad: '^1' } },
        'packages/a/node_modules/pad': { version: '2.0.0' },
      },
    }),
  },
  pnpm: {
    'pnpm-lock.yaml': `lockfileVersion: '9.0'
importers:
  packages/a: { dependencies: { pad: { version: 2.0.0 }, wrap: { version: 1.0.0(pad@1.0.0) } } }
  packages/b: { dependencies: { pad: { version: 1.0.0 } } }
packages: { pad@1.0.0: {}, pad@2.0.0: {}, wrap@1.0.0: {} }
snapshots: { pad@1.0.0: {}, pad@2.0.0: {}, wrap@1.0.0(pad@1.0.0): { dependencies: { pad: 1.0.0 } } }`,
  },
  'Yarn 1': {
    'yarn.lock':
      '# yarn lockfile v1\r\n\r\npad@^1, "pad@>=1":\r\n  version "1.0.0"\r\n\r\npad@^2:\r\n  version "2.0.0"\r\n\r\nwrap@^1:\r\n  version "1.0.0"\r\n  dependencies:\r\n    pad "^1"\r\n',
  },
  'Yarn 4': {
    'yarn.lock': `__metadata:\n  version: 8
"pad@npm:^1": { version: 1.0.0, resolution: "pad@npm:1.0.0" }
"pad@npm:^2": { version: 2.0.0, resolution: "pad@npm:2.0.0" }
"wrap@npm:^1": { version: 1.0.0, resolution: "wrap@npm:1.0.0", dependencies: { pad: "npm:^1" } }`,
  },
};

test.each(Object.keys(LOCKS))('installs once what is imported, as %s locked it', async (manager) => {
  await startRegistry(PACKAGES);
  const { call, dir } = await openProject(makeProject(WORKSPACE, LOCKS[manager]), { longLived: false });
  for (const id of ['one', 'two']) expect(await call(id)).toMatchObject({ output: ['2.0.0', '1.0.0', '1.0.0'] });
  expect(readdirSync(join(dir, '.skillyard/dependencies')).filter((name) => !name.startsWith('.'))).toHaveLength(1);
  expect(readdirSync(join(dir, '.skillyard/snapshots'), { recursive: true }).join()).not.toContain('node_modules');
});

test('installs again when the installation is deleted under a server', async () => {
  await startRegistry(PACKAGES);
  const { call, dir, runtime } = await openProject(makeProject(WORKSPACE, LOCKS.npm));
  for (const id of ['one', 'two']) await runtime.skills.find(OPERATOR, id).code.prepare();
  rmSync(join(dir, '.skillyard/dependencies'), { recursive: true });
  expect(await call('one')).toMatchObject({ output: ['2.0.0', '1.0.0', '1.0.0'] });
});

test('a package carries them, and a stale lockfile is named', async () => {
  const { requests } = await startRegistry(PACKAGES);
  const dir = makeProject(WORKSPACE, LOCKS.npm);
  expect(await runCli(dir, ['pack', 'one', '--out', join(dir, 'one.tgz')])).toMatchObject({ status: 0 });
  requests.length = 0;
  const other = makeProject(skill('alone', 'module.exports = () => 1;'));
  expect(await runCli(other, ['install', join(dir, 'one.tgz'), '--yes'])).toMatchObject({ status: 0 });
  expect(await (await openProject(other)).call('one')).toMatchObject({ output: ['2.0.0', '1.0.0', '1.0.0'] });
  expect(requests).toEqual([]);

  const stale = await openProject(makeProject(WORKSPACE, { 'package-lock.json': json({ packages: {} }) }));
  expect((await stale.call('one')).error.message).toMatch(/"pad" is not locked in package-lock.json/);
});
