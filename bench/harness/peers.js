import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, renameSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const BENCH = fileURLToPath(new URL('..', import.meta.url));
const START_TRIES = 300;

/** Python packages and models are downloaded once, and kept here between runs. */
export const DOWNLOADS = join(homedir(), '.cache/skillyard-bench');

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

/** The folder that holds a package from PyPI and its dependencies, for PYTHONPATH. */
export function pythonPeer(requirement) {
  const version = execFileSync('python3', ['--version'], { encoding: 'utf8' }).trim();
  const folder = join(DOWNLOADS, `${version} ${requirement}`.replaceAll(/\W+/g, '-'));
  if (!existsSync(folder)) {
    console.error(`Installing ${requirement} in ${folder}`);
    const draft = `${folder}-${process.pid}`;
    execFileSync('python3', ['-m', 'pip', 'install', '--quiet', '--only-binary=:all:', '--target', draft, requirement]);
    renameSync(draft, folder);
  }
  return folder;
}

/**
 * Puts mcp-proxy before a stdio server, and gives its address.
 * It cannot be asked for a free port. It is faster without the store of events that it keeps by default.
 */
export async function startProxy(bench, server) {
  const program = `${BENCH}node_modules/mcp-proxy/dist/bin/mcp-proxy.mjs`;
  const holder = createServer().listen(0, '127.0.0.1');
  await once(holder, 'listening');
  const { port } = holder.address();
  await once(holder.close(), 'close');
  const options = ['--host', '127.0.0.1', '--port', String(port), '--no-eventStore'];
  const { child } = bench.start([program, ...options, '--', process.execPath, server]);
  child.stdout.resume();
  const url = `http://127.0.0.1:${port}`;
  for (let tries = 0; tries < START_TRIES; tries++) {
    if (await fetch(`${url}/ping`).catch(() => false)) return url;
    await sleep(100);
  }
  throw new Error('mcp-proxy did not start');
}
