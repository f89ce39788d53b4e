import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { link, lstat, mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import type { ReadEntry } from 'tar';
import { messageOf } from '../../skill/errors.js';
import type { JsonObject } from '../../skill/json.js';
import type { Mirror } from '../mirror.js';
import { BuildFailure } from './build-failure.js';
import type { CarriedPackage } from './carried-packages.js';
import { type DependencyPlan, LOCKFILE, productionLock } from './dependency-plan.js';
import { PACKAGE, parsePackageFile } from './package-file.js';

export interface InstallOptions {
  limits: { install_ms: number; dependency_bytes: number };
  signal: AbortSignal;
  mirror?: Pick<Mirror, 'agreeOnLock'> | undefined;
}

/** What even an empty file costs, so that the limit on size also bounds their number. */
const BLOCK_BYTES = 1024;

const FLAGS = [
  '--ignore-scripts',
  '--omit=dev',
  '--no-bin-links',
  '--no-audit',
  '--no-fund',
  '--no-update-notifier',
  '--no-global',
  '--no-dry-run',
  '--package-lock',
  '--install-strategy=hoisted',
  '--fetch-retries=1',
  '--fetch-retry-mintimeout=500',
  '--loglevel=error',
  '--no-color',
];

/** Fills `folder` with node_modules. npm sees only the plan, never the skill's own folder or its .npmrc. */
export async function install(plan: DependencyPlan, folder: string, options: InstallOptions): Promise<void> {
  const limit = options.limits.dependency_bytes;
  if (plan.carried) await unpackCarried(plan.carried, folder, options);
  else {
    const deadline = Date.now() + options.limits.install_ms;
    await writeFile(join(folder, PACKAGE), JSON.stringify(plan.description));
    const resolve = (): Promise<JsonObject> => resolveLock(plan, folder, options);
    const lock = plan.lock ?? (await (options.mirror?.agreeOnLock(plan.description, resolve) ?? resolve()));
    await writeFile(join(folder, LOCKFILE), JSON.stringify(lock));
    await runNpm(['ci', '--no-package-lock-only'], folder, deadline, options);
  }
  await mkdir(join(folder, 'node_modules'), { recursive: true });
  if ((await sizeOf(join(folder, 'node_modules'))) > limit) throw tooLarge(limit);
}

/** Resolving first shows what the dependencies themselves pull in. npm builds a git dependency by running its code. */
export async function resolveLock(plan: DependencyPlan, folder: string, options: InstallOptions): Promise<JsonObject> {
  await writeFile(join(folder, PACKAGE), JSON.stringify(plan.description));
  await runNpm(['install', '--package-lock-only'], folder, Date.now() + options.limits.install_ms, options);
  return productionLock(PACKAGE, parsePackageFile(await readFile(join(folder, LOCKFILE))), plan.description);
}

/** The tarballs of these `name@version`s, as the registry holds them, in the same order. */
export async function downloadTarballs(specs: string[], folder: string, options: InstallOptions): Promise<Buffer[]> {
  const deadline = Date.now() + options.limits.install_ms;
  const tarballs = new Map<string, Buffer>();
  // npm saves @a/b and a-b under one name, so scoped packages go apart.
  for (const scoped of [true, false]) {
    const batch = specs.filter((spec) => spec.startsWith('@') === scoped);
    if (batch.length === 0) continue;
    const printed = await runNpm(['pack', ...batch, '--no-json', '--prefer-offline'], folder, deadline, options);
    const names = printed.trim().split(/\r?\n/);
    for (const [at, spec] of batch.entries()) tarballs.set(spec, await readFile(join(folder, names[at] ?? '')));
  }
  return specs.map((spec) => tarballs.get(spec) as Buffer);
}

/** Hard links cost no space, and outlive the installation that they came from. */
export async function linkTree(from: string, to: string): Promise<void> {
  await mkdir(to);
  const children = await readdir(from, { withFileTypes: true });
  await Promise.all(
    children.map(async (child) => {
      if (child.isDirectory()) await linkTree(join(from, child.name), join(to, child.name));
      else if (child.isFile()) await link(join(from, child.name), join(to, child.name));
    }),
  );
}

/** As npm does it: plain files only, from below the tarball's one top folder. */
async function unpackCarried(packages: CarriedPackage[], folder: string, options: InstallOptions): Promise<void> {
  const { Unpack } = await import('tar');
  const limit = options.limits.dependency_bytes;
  let room = limit;
  for (const { path, file, tarball } of packages) {
    options.signal.throwIfAborted();
    const cwd = join(folder, path);
    await mkdir(cwd, { recursive: true });
    const filter = (_: string, entry: unknown): boolean => {
      const { type, size } = Object.assign(entry as ReadEntry, { mode: 0o644 });
      room -= Math.max(size, BLOCK_BYTES);
      return room >= 0 && /^(Old|Contiguous)?File$/.test(type);
    };
    try {
      const tar = await promisify(gunzip)(tarball, { maxOutputLength: Math.max(room, 1) });
      const unpack = new Unpack({ cwd, strip: 1, strict: true, noMtime: true, preserveOwner: false, filter });
      await new Promise((resolve, reject) => unpack.on('close', resolve).on('error', reject).end(tar));
    } catch (error) {
      const { code = '' } = error as NodeJS.ErrnoException;
      if (code === 'ERR_BUFFER_TOO_LARGE') throw tooLarge(limit);
      const message = `The tarball cannot be unpacked: ${messageOf(error)}.`;
      throw BuildFailure.of(file, message, 'Check the disk, or install the skill again.', !/^(TAR|Z)_/.test(code));
    }
    if (room < 0) throw tooLarge(limit);
  }
}

function tooLarge(limit: number): BuildFailure {
  const message = `The dependencies take more than ${limit} bytes (limits.dependency_bytes).`;
  return BuildFailure.of(PACKAGE, message, 'Use fewer, or raise the limit in skillyard.yaml.');
}

async function sizeOf(path: string): Promise<number> {
  const stats = await lstat(path);
  if (!stats.isDirectory()) return stats.size;
  const sizes = await Promise.all((await readdir(path)).map((name) => sizeOf(join(path, name))));
  return sizes.reduce((sum, size) => sum + size, 0);
}

function runNpm(args: string[], folder: string, deadline: number, { limits, signal }: InstallOptions): Promise<string> {
  // Editors start servers with a bare PATH, so the npm that came with this Node goes first.
  const script = ['../lib/node_modules', 'node_modules']
    .map((modules) => join(dirname(process.execPath), modules, 'npm/bin/npm-cli.js'))
    .find((path) => existsSync(path));
  const all = [...(script ? [script] : []), ...args, ...FLAGS, `--prefix=${folder}`, `--git=${join(folder, 'no-git')}`];
  const timeout = Math.max(deadline - Date.now(), 1);
  return new Promise((resolve, reject) => {
    const child = execFile(
      script ? process.execPath : 'npm',
      all,
      { cwd: folder, timeout, killSignal: 'SIGKILL' },
      (error, stdout, stderr) => {
        signal.removeEventListener('abort', stop);
        if (!error) return resolve(stdout);
        const fail = (message: string, fix: string): void => reject(BuildFailure.of(PACKAGE, message, fix, true));
        if (error.code === 'ENOENT')
          fail('npm is needed to install dependencies, and was not found.', 'Put it on the PATH.');
        else if (signal.aborted) fail('Skillyard stopped while it was installing dependencies.', 'Call again.');
        else if (error.killed) {
          fail(
            `Installing dependencies took more than ${limits.install_ms} ms (limits.install_ms).`,
            'Check the registry, or raise the limit.',
          );
        } else if (stderr.includes('in sync')) {
          reject(
            BuildFailure.of(
              LOCKFILE,
              `The lockfile does not match ${PACKAGE}.`,
              'Run "npm install" in the skill\'s folder.',
            ),
          );
        } else
          fail(
            `npm could not install the dependencies: ${summarize(stderr)}.`,
            'Check their names and versions, and the registry.',
          );
      },
    );
    const stop = (): void => void child.kill('SIGKILL');
    if (signal.aborted) stop();
    else signal.addEventListener('abort', stop);
  });
}

function summarize(stderr: string): string {
  return stderr
    .split('\n')
    .map((line) => line.replace(/^npm (error|ERR!)/, '').trim())
    .filter((line) => line !== '' && !line.startsWith('A complete log'))
    .slice(0, 4)
    .join('; ')
    .replace(/\/\/[^/\s]*@/g, '//')
    .replace(/\.$/, '')
    .slice(0, 500);
}
