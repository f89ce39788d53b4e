import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { permissionsOf } from '../../src/kinds/permissions.js';
import { startMock } from '../support/mock-server.js';
import { makeProject, skill, writeFiles } from '../support/project.js';
import { execute, open, start } from './open.js';
import { startRegistry } from './registry.js';

const LINUX = process.platform === 'linux';

const using = (id, dependencies, manifest, code = 'module.exports = () => require("native");') => ({
  ...skill(id, code, manifest),
  [`skills/${id}/package.json`]: JSON.stringify({ dependencies }),
});
const reaching = (hosts, more = {}) => ({
  'skillyard.yaml': JSON.stringify({ programs: { install_hosts: hosts }, ...more }),
});
const native = (install, more) => ({ name: 'native', version: '1.0.0', scripts: { install }, ...more });

test.runIf(LINUX)('a listed script runs confined, once for each set of dependencies', async () => {
  const outside = makeProject({ canary: 'canary' });
  let downloads = 0;
  const binaries = await startMock((_, response) => response.end(`download ${++downloads}`));
  const unlisted = await startMock((_, response) => response.end());
  const fetcher = `#!/usr/bin/env node
    const fs = require('fs');
    const outcome = async (act) => { try { await act(); return 'done'; } catch { return 'refused'; } };
    (async () => {
      fs.symlinkSync('${outside}/canary', 'out');
      fs.symlinkSync('built.json', 'alias.json');
      fs.writeFileSync('built.json', JSON.stringify({
        binary: await (await fetch('${binaries.url}')).text(),
        read: await outcome(() => fs.readFileSync('${outside}/canary')),
        write: await outcome(() => fs.writeFileSync('../../package.json', '')),
        connect: await outcome(() => fetch('${unlisted.url}')),
      }));
    })();`;
  await startRegistry([
    native('fetcher', { dependencies: { fetcher: '1', other: '1' }, code: 'module.exports = require("./alias.json")' }),
    { name: 'fetcher', version: '1.0.0', bin: { fetcher: 'index.js' }, code: fetcher },
    { name: 'other', version: '1.0.0', scripts: { postinstall: 'touch ran' } },
  ]);
  const manifest = { install_scripts: ['native'] };
  const { dir, entry } = await start(using('a', { native: '1' }, manifest), reaching([binaries.host]));

  const snapshot = await entry('a').skill.code.prepare();
  const built = { binary: 'download 1', read: 'refused', write: 'refused', connect: 'refused' };
  expect(await execute(snapshot)).toEqual(built);
  expect(readdirSync(join(snapshot.path, 'node_modules/native'))).not.toContain('out');
  expect(existsSync(join(snapshot.path, 'node_modules/other/ran'))).toBe(false);
  expect(entry('a').problems).toMatchObject([{ fix: expect.stringContaining('install_scripts: [native, other]') }]);
  expect(permissionsOf(entry('a').skill.manifest).install_scripts).toEqual(['native']);

  writeFiles(dir, using('b', { native: '1' }, manifest, 'module.exports = () => require("native").binary;'));
  expect(await execute(await (await open(dir)).entry('b').skill.code.prepare())).toBe('download 1');
});

test('without the key no script runs, and a warning gives the line to add', async () => {
  await startRegistry([native('touch ran')]);
  const { entry } = await start(using('a', { native: '1' }), using('b', { native: '1' }, { install_scripts: [] }));
  const [{ path }] = await Promise.all(['a', 'b'].map((id) => entry(id).skill.code.prepare()));

  expect(existsSync(join(path, 'node_modules/native/ran'))).toBe(false);
  expect(entry('a').problems).toMatchObject([
    {
      severity: 'warning',
      message: expect.stringContaining('"native"'),
      fix: expect.stringContaining('install_scripts: [native]'),
    },
  ]);
  expect(entry('b').problems).toEqual([]);
});

test.runIf(LINUX)('a script that fails says why, and one that hangs is ended', async () => {
  const unlisted = await startMock((_, response) => response.end());
  await startRegistry([
    native(`node -e "fetch('${unlisted.url}').catch(() => { console.error('no binary'); process.exit(1); })"`),
    native('sleep 600', { version: '2.0.0' }),
  ]);
  const prepare = async (version, settings) => {
    const files = using('a', { native: version }, { install_scripts: ['native'] });
    return (await start(files, reaching([], settings))).entry('a').skill.code.prepare();
  };

  await expect(prepare('1')).rejects.toThrow(new RegExp(`no binary.*refused ${unlisted.host}.*install_hosts`));
  await expect(prepare('2', { limits: { install_script_ms: 2000 } })).rejects.toThrow('limits.install_script_ms');
});
