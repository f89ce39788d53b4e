import { spawnSync } from 'node:child_process';
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { linkTree } from '../../../src/sandbox/confine/file-tree.js';
import { findNodeLibraries } from '../../../src/sandbox/confine/node-interpreter.js';
import { ROOT } from '../../support/project.js';

export const NOBODY = { uid: 65534, gid: 65534 };

/** A place that every user can read, wherever the checkout is, with Skillyard's dependencies and a Node. */
export async function makeStage() {
  const dir = mkdtempSync(join(tmpdir(), 'skillyard-stage-'));
  chmodSync(dir, 0o755);
  const { packages } = JSON.parse(readFileSync(join(ROOT, 'package-lock.json'), 'utf8'));
  for (const [path, { dev }] of Object.entries(packages)) {
    if (dev || path.split('node_modules/').length !== 2 || !existsSync(join(ROOT, path))) continue;
    mkdirSync(join(dir, path), { recursive: true });
    await linkTree(join(ROOT, path), join(dir, path), () => true);
  }
  const hidden = process.getuid() === 0 && spawnSync(process.execPath, ['-v'], { ...NOBODY, cwd: dir }).status !== 0;
  return { dir, node: hidden ? await copyNode(dir) : process.execPath };
}

/**
 * A copy of Skillyard on the stage. With `landlockAbi`, its launcher is told that the kernel has that version (-1: none).
 * With `scopesRefusedLog`, the kernel refuses a ruleset with scopes, and that file is written when it does.
 * With `forked: true`, its hosts wait for the fork server. With `false`, it has none, so every launcher is spawned.
 */
export function install(stage, { landlockAbi, scopesRefusedLog, forked } = {}) {
  const dir = mkdtempSync(join(stage.dir, 'skillyard-'));
  chmodSync(dir, 0o755);
  for (const name of ['dist', 'package.json']) cpSync(join(ROOT, name), join(dir, name), { recursive: true });
  for (const name of ['host.js', 'forked.js']) cpSync(new URL(name, import.meta.url), join(dir, name));
  if (forked === false) rmSync(join(dir, 'dist/sandbox/launcher/fork-client.js'));
  if (landlockAbi !== undefined) {
    const launcher = join(dir, 'dist/launcher/main.cjs');
    renameSync(launcher, join(dirname(launcher), 'real.cjs'));
    writeFileSync(
      launcher,
      `(${misreportLandlock.toString()})(require('koffi'), ${landlockAbi}, ${JSON.stringify(scopesRefusedLog)}); require('./real.cjs');`,
    );
  }
  return { node: stage.node, host: join(dir, 'host.js'), library: join(dir, 'dist/index.js'), forked };
}

function misreportLandlock(koffi, abi, scopesRefusedLog) {
  const { load } = koffi;
  koffi.load = (path) => ({
    func(...signature) {
      const call = load(path).func(...signature);
      return (...args) => {
        const asksForVersion = args[0] === 444 && args[3] === 1;
        if (scopesRefusedLog && args[0] === 444 && !asksForVersion && koffi.decode(args[1], 16, 'uint8_t') !== 0) {
          process.getBuiltinModule('fs').writeFileSync(scopesRefusedLog, 'refused');
          koffi.errno(22);
          return -1;
        }
        if (!asksForVersion) return call(...args);
        koffi.errno(38);
        return abi;
      };
    },
  });
}

/** For a Node under root's home. A build with shared libraries finds them in ../lib. */
async function copyNode(dir) {
  const node = join(dir, 'bin/node');
  cpSync(process.execPath, node);
  const prefix = dirname(dirname(process.execPath));
  for (const library of await findNodeLibraries()) {
    if (library.startsWith(prefix)) cpSync(realpathSync(library), join(dir, 'lib', basename(library)));
  }
  return node;
}
