import { once } from 'node:events';
import { existsSync, realpathSync } from 'node:fs';
import { chmod, link, lstat, readdir, realpath, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Settings } from '../config/settings.js';
import { messageOf } from '../core/errors.js';
import { openSandbox } from '../sandbox/confine/open-sandbox.js';
import { programSettings } from '../sandbox/programs/program-settings.js';
import type { ProgramTree } from '../sandbox/programs/program-tree.js';
import type { ProgramOptions } from '../sandbox/programs/programs.js';
import { BuildFailure } from './build-failure.js';
import { checkSize, cutOff, type InstallOptions } from './install-limits.js';
import { PACKAGE } from './package-file.js';
import { findNpm } from './run-npm.js';

/** Where the scripts' sandbox is opened. */
export interface ScriptProject {
  dir: string;
  stateDir: string;
  settings: Settings;
}

/** Compilers take far more than skills do. */
const MEMORY_MB = 2048;
const MAX_ENTRIES = 1_000_000;
const CONNECT_MS = 30_000;
const KEPT_OUTPUT = 64 * 1024;
/** By these, an operator sends the common installers to a mirror. No other setting of npm's reaches a script. */
const MIRROR_VARIABLE = /^npm_config_(disturl|\w+_binary_host(_mirror)?)$/i;
/** The machine's npmrc may hold a token, and is unreadable. */
const FLAGS = ['--offline', '--globalconfig=/dev/null', '--no-update-notifier', '--no-color', '--loglevel=error'];

/** Runs the install scripts of these packages in the sandbox for programs, where they can write only to node_modules. */
export async function runInstallScripts(
  names: string[],
  draft: string,
  options: InstallOptions & ScriptProject,
): Promise<void> {
  const { dir, stateDir, settings } = options;
  const folder = await realpath(draft);
  const modules = join(folder, 'node_modules');
  const deadline = AbortSignal.timeout(settings.limits.install_script_ms);
  const opening = openSandbox({
    stateDir,
    mode: settings.sandbox,
    log: () => {},
    programs: () => programSettings(settings, dir),
  });
  try {
    const programs = await (await opening).openPrograms();
    // The first run only links the commands, such as prebuild-install, that scripts call.
    for (const args of [['--ignore-scripts'], names]) {
      const tree = programs.start(rebuild(args, folder, settings));
      await supervise(tree, names, deadline, options);
    }
  } catch (error) {
    if (error instanceof BuildFailure) throw error;
    const message = `The install scripts of ${names.join(', ')} cannot run. ${messageOf(error)}`;
    throw BuildFailure.of(PACKAGE, message, 'Run "skillyard doctor".', true);
  } finally {
    await (await opening.catch(() => undefined))?.close();
    await keepPlainFiles(modules, modules);
  }
  await checkSize(modules, PACKAGE, options);
}

function rebuild(args: string[], folder: string, { limits, programs }: Settings): ProgramOptions {
  const npm = findNpm();
  const prefix = dirname(dirname(realpathSync(process.execPath)));
  const headers = join(prefix, 'include/node');
  const hasHeaders = existsSync(join(headers, 'node.h'));
  const mirrors = Object.entries(process.env).filter(([name]) => MIRROR_VARIABLE.test(name));
  return {
    argv: [...(npm ? [process.execPath, npm] : ['npm']), 'rebuild', ...args, ...FLAGS, `--prefix=${folder}`],
    env: {
      ...(Object.fromEntries(mirrors) as Record<string, string>),
      // Otherwise node-gyp downloads the headers.
      ...(hasHeaders && { npm_config_nodedir: prefix }),
      // Newer versions of npm keep a list of their own. It is still given only the names to rebuild.
      npm_config_dangerously_allow_all_scripts: 'true',
    },
    cwd: folder,
    memoryMb: MEMORY_MB,
    allowedHosts: programs.install_hosts,
    connectTimeoutMs: CONNECT_MS,
    read: [folder, ...(npm ? [dirname(dirname(npm))] : []), ...(hasHeaders ? [headers] : [])],
    measured: [{ folder: join(folder, 'node_modules'), bytes: limits.dependency_bytes, entries: MAX_ENTRIES }],
  };
}

async function supervise(
  tree: ProgramTree,
  names: string[],
  deadline: AbortSignal,
  options: InstallOptions,
): Promise<void> {
  let printed = '';
  tree.child.stdout?.resume();
  tree.child.stderr?.setEncoding('utf8').on('data', (text: string) => (printed = (printed + text).slice(-KEPT_OUTPUT)));
  const stop = (): void => void tree.end();
  const signals = [deadline, options.signal];
  for (const signal of signals) signal.addEventListener('abort', stop);
  if (signals.some(({ aborted }) => aborted)) stop();
  const [[status]] = await Promise.all([once(tree.child, 'close'), tree.ended]);
  for (const signal of signals) signal.removeEventListener('abort', stop);
  if (status === 0 && !tree.death) return;

  if (options.signal.aborted) throw cutOff(PACKAGE, options);
  const fail = (what: string, fix: string): BuildFailure =>
    BuildFailure.of(PACKAGE, `The install script of ${names.join(' or ')} ${what}.`, fix, true);
  if (deadline.aborted) throw fail('took longer than limits.install_script_ms', 'Raise that limit in skillyard.yaml.');
  if (tree.death) throw fail(tree.death.what, 'Check what the script does, and limits.dependency_bytes.');
  const refused = tree.takeRefusals().join(', ');
  const fix = 'To compile, it needs python3, make and a C++ compiler.';
  throw fail(
    `failed: ${lastWords(printed)}`,
    refused ? `It was refused ${refused}: add that to programs.install_hosts in skillyard.yaml. ${fix}` : fix,
  );
}

/** node-gyp ends with a dozen lines about itself, which would hide the compiler's. */
function lastWords(printed: string): string {
  return printed
    .split('\n')
    .map((line) => line.replace(/^npm (error|ERR!)/, '').trim())
    .filter((line) => line !== '' && !/^(A complete log|gyp info|gyp ERR! (stack +at|[^sf]))/.test(line))
    .slice(-6)
    .join('; ')
    .replace(/\/\/[^/\s]*@/g, '//')
    .replace(/\.$/, '')
    .slice(-800);
}

/** The host reads what is left, so no link may lead out. One to a file inside, as libraries have, becomes that file. */
async function keepPlainFiles(folder: string, root: string): Promise<void> {
  await chmod(folder, 0o755);
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) await keepPlainFiles(path, root);
    else if (entry.isFile()) await chmod(path, (await lstat(path)).mode & 0o100 ? 0o755 : 0o644);
    else {
      const target = await realpath(path).catch(() => '');
      await rm(path);
      if (target !== path && target.startsWith(`${root}/`) && (await lstat(target)).isFile()) await link(target, path);
    }
  }
}
