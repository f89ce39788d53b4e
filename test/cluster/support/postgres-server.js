import { execFile, execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import pg from 'pg';
import { freePorts } from './free-ports.js';

export const PASSWORD = 'password-of-the-test-database';

const DEBIAN = '/usr/lib/postgresql';
const run = promisify(execFile);

/** Makes the files of an empty server in a new temporary folder, which the caller removes. */
export async function initPostgres() {
  const { dir, as } = ownedFolder();
  writeFileSync(join(dir, 'password'), PASSWORD);
  const args = ['-D', 'data', '-U', 'skillyard', '--pwfile=password', '-A', 'password', '-E', 'UTF8', '--locale=C'];
  await run(program('initdb'), [...args, '--no-sync'], as);
  return dir;
}

/**
 * Starts a server on loopback, on a copy of `template` (from `initPostgres`) or on new files. It needs no test runner.
 * `stop` ends it as a crash would, `start` brings it back on the same port, and `remove` ends it for good.
 */
export async function launchPostgres({ template, settings = {} } = {}) {
  const { dir, as } = ownedFolder(template ? undefined : await initPostgres());
  if (template) await run('cp', ['-a', join(template, 'data'), 'data'], as);
  const [port] = await freePorts(1);
  const all = {
    port,
    listen_addresses: '127.0.0.1',
    unix_socket_directories: '',
    max_connections: 300,
    fsync: 'off',
    ...settings,
  };
  const args = ['-D', 'data', ...Object.entries(all).flatMap(([name, value]) => ['-c', `${name}=${value}`])];
  const url = `postgres://skillyard:${PASSWORD}@127.0.0.1:${port}/postgres`;
  let child;
  let output = '';
  const running = () => child?.exitCode === null && child.signalCode === null;
  const abandon = () => child?.kill('SIGQUIT');
  process.once('exit', abandon);
  const server = {
    port,
    url,
    output: () => output,
    createDatabase: (options) => createDatabase(url, options),
    async start() {
      if (running()) return;
      child = spawn(program('postgres'), args, { ...as, stdio: ['ignore', 'ignore', 'pipe'] });
      child.stderr.setEncoding('utf8').on('data', (text) => (output = (output + text).slice(-100_000)));
      while (!(await query(url, 'SELECT 1').catch(() => false))) {
        if (!running()) throw new Error(`Postgres ended: ${output}`);
        await sleep(20);
      }
    },
    async stop() {
      if (!running()) return;
      child.kill('SIGQUIT');
      await once(child, 'exit');
    },
    async remove() {
      await server.stop();
      process.off('exit', abandon);
      rmSync(dir, { recursive: true, force: true });
    },
  };
  await server.start();
  return server;
}

/** Makes an empty database on the server at `serverUrl`, and gives its URL. `options` ends the CREATE DATABASE. */
export async function createDatabase(serverUrl, options = '') {
  const name = `test_${randomBytes(6).toString('hex')}`;
  await query(serverUrl, `CREATE DATABASE ${name} ${options}`);
  return new URL(name, serverUrl).href;
}

/** Runs one statement, with `$1` for a value, on a connection of its own. */
export async function query(url, sql, params) {
  const client = new pg.Client(url).on('error', () => {});
  await client.connect();
  try {
    return (await client.query(sql, params)).rows;
  } finally {
    await client.end();
  }
}

function program(name) {
  const debian = existsSync(DEBIAN) ? readdirSync(DEBIAN).toSorted((a, b) => b - a) : [];
  const folders = [...process.env.PATH.split(delimiter), ...debian.map((version) => join(DEBIAN, version, 'bin'))];
  const folder = folders.find((each) => existsSync(join(each, 'initdb')) && existsSync(join(each, 'postgres')));
  if (!folder) throw new Error(`The cluster tests need Postgres: initdb is neither on PATH nor under ${DEBIAN}.`);
  return join(folder, name);
}

/** Postgres refuses to run as root. */
function ownedFolder(dir = mkdtempSync(join(tmpdir(), 'skillyard-postgres-'))) {
  if (process.getuid() !== 0) return { dir, as: { cwd: dir } };
  const [uid, gid] = ['-u', '-g'].map((flag) => Number(execFileSync('id', [flag, 'nobody'])));
  chownSync(dir, uid, gid);
  return { dir, as: { cwd: dir, uid, gid } };
}
