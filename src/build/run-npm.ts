import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { BuildFailure } from './build-failure.js';
import { LOCKFILE } from './dependency-plan.js';
import { cutOff, type InstallOptions } from './install-limits.js';
import { PACKAGE } from './package-file.js';
import { type Allowance, type InstallerError, runInstaller } from './run-installer.js';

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

/** Gives what npm printed, or rejects with a `BuildFailure`. No package's code runs. */
export function runNpm(args: string[], folder: string, allowance: Allowance, options: InstallOptions): Promise<string> {
  const { signal } = options;
  const script = findNpm();
  const all = [...(script ? [script] : []), ...args, ...FLAGS, `--prefix=${folder}`, `--git=${join(folder, 'no-git')}`];
  return runInstaller(script ? process.execPath : 'npm', all, { cwd: folder, allowance, signal }).catch(
    (error: InstallerError) => Promise.reject(explain(error, options)),
  );
}

/** The script of the npm that came with this Node. It goes first, since editors start servers with a bare PATH. */
export function findNpm(): string | undefined {
  return ['../lib/node_modules', 'node_modules']
    .map((modules) => join(dirname(process.execPath), modules, 'npm/bin/npm-cli.js'))
    .find((path) => existsSync(path));
}

function explain({ code, killed, stderr }: InstallerError, options: InstallOptions): BuildFailure {
  if (code === 'ENOENT') {
    return BuildFailure.of(
      PACKAGE,
      'npm is needed to install dependencies, and was not found.',
      'Put it on the PATH.',
      true,
    );
  }
  if (killed || options.signal.aborted) return cutOff(PACKAGE, options);
  if (stderr.includes('in sync')) {
    return BuildFailure.of(
      LOCKFILE,
      `The lockfile does not match ${PACKAGE}.`,
      'Run "npm install" in the skill\'s folder.',
    );
  }
  const message = `npm could not install the dependencies: ${summarize(stderr)}.`;
  return BuildFailure.of(PACKAGE, message, 'Check their names and versions, and the registry.', true);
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
