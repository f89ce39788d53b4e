import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { link, lstat, mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { BuildFailure } from './build-failure.js';
import { type DependencyPlan, LOCKFILE, productionLock } from './dependency-plan.js';
import { PACKAGE, parsePackageFile } from './package-file.js';

export interface InstallOptions {
  limits: { install_ms: number; dependency_bytes: number };
  signal: AbortSignal;
}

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
  const deadline = Date.now() + options.limits.install_ms;
  await writeFile(join(folder, PACKAGE), JSON.stringify(plan.description));
  let { lock } = plan;
  if (!lock) {
    // Resolving first shows what the dependencies themselves pull in. npm builds a git dependency by running its code.
    await runNpm(['install', '--package-lock-only'], folder, deadline, options);
    lock = productionLock(PACKAGE, parsePackageFile(await readFile(join(folder, LOCKFILE))), plan.description);
  }
  await writeFile(join(folder, LOCKFILE), JSON.stringify(lock));
  await runNpm(['ci', '--no-package-lock-only'], folder, deadline, options);
  await mkdir(join(folder, 'node_modules'), { recursive: true });
  const limit = options.limits.dependency_bytes;
  if ((await sizeOf(join(folder, 'node_modules'))) > limit) {
    const message = `The dependencies take more than ${limit} bytes (limits.dependency_bytes).`;
    throw BuildFailure.of(PACKAGE, message, 'Use fewer, or raise the limit in skillyard.yaml.');
  }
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

async function sizeOf(path: string): Promise<number> {
  const stats = await lstat(path);
  if (!stats.isDirectory()) return stats.size;
  const sizes = await Promise.all((await readdir(path)).map((name) => sizeOf(join(path, name))));
  return sizes.reduce((sum, size) => sum + size, 0);
}

function runNpm(args: string[], folder: string, deadline: number, { limits, signal }: InstallOptions): Promise<void> {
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
      (error, _, stderr) => {
        signal.removeEventListener('abort', stop);
        if (!error) return resolve();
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
