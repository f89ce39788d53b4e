import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const BENCH = fileURLToPath(new URL('..', import.meta.url));

/** The path of a peer's program. The peers' packages are installed on first use, and when their lockfile changes. */
export function peer(name) {
  const changedAt = (file) => statSync(`${BENCH}${file}`, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
    console.error('Installing the peers in bench/node_modules');
    const stdio = ['ignore', process.stderr, process.stderr];
    execFileSync('npm', ['ci', '--prefix', BENCH, '--ignore-scripts', '--no-audit', '--no-fund'], { stdio });
  }
  return `${BENCH}peers/${name}.js`;
}
