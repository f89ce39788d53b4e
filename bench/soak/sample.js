import { once } from 'node:events';
import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { read } from './processes.js';

const MB = 2 ** 20;
const DATABASE = 'skillyard.db';
const FORK_SERVER = 'skillyard-fork';
/** What the server holds for a typical child: its streams, its files in /proc, and a filter's listener. */
const DESCRIPTORS_PER_CHILD = 10;
const ESTABLISHED = '01';

/** One reading of the server, its processes and its folders. Linux only. */
export async function sample(child, family, { port, stateDir, temporaryDir }) {
  const printed = once(child.stdout, 'data');
  child.kill('SIGUSR2');
  const live = Number(/live (\d+)/.exec(await printed)[1]);
  const members = family.members();
  const children = members.filter(({ parent }) => parent === child.pid);
  // Children and connections come and go by the dozen. A descriptor that outlasts its child or its caller still counts.
  const descriptors = descriptorsOf(child) - DESCRIPTORS_PER_CHILD * children.length - connectionsTo(child, port);
  const forkServers = children.filter(({ name }) => name === FORK_SERVER);
  const files = [...filesIn(stateDir), ...filesIn(temporaryDir)].filter(({ name }) => !name.startsWith(DATABASE));
  const inData = files.filter(({ folder }) => folder.startsWith(join(stateDir, 'data')));
  return {
    live: live / MB,
    resident: residentMb(child),
    descriptors,
    threads: members.find(({ pid }) => pid === child.pid).threads,
    processes: members.length - 1,
    allThreads: sum(members, ({ threads }) => threads),
    zombies: members.filter(({ isZombie }) => isZombie).length,
    forkResident: sum(forkServers, residentMb),
    forkDescriptors: sum(forkServers, descriptorsOf),
    workspaces: inData.filter(({ name }) => name === 'lock').length,
    owners: inData.filter(({ name }) => name === 'owner.json').length,
    entries: files.length,
    disk: sum(files, ({ size }) => size) / MB,
    ...readDatabase(join(stateDir, DATABASE)),
  };
}

/** Its size, that of its write-ahead log, and as `rows NAME` the rows of each table. */
function readDatabase(file) {
  const db = new DatabaseSync(file, { readOnly: true, timeout: 5000 });
  try {
    const tables = db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").all();
    const rowsOf = (name) => db.prepare(`SELECT count(*) AS count FROM "${name}"`).get().count;
    return {
      database: lstatSync(file).size / MB,
      log: lstatSync(`${file}-wal`).size / MB,
      ...Object.fromEntries(tables.map(({ name }) => [`rows ${name}`, rowsOf(name)])),
    };
  } finally {
    db.close();
  }
}

function sum(items, figure) {
  return items.reduce((total, item) => total + figure(item), 0);
}

function residentMb({ pid }) {
  return (/^VmRSS:\s+(\d+)/m.exec(read(pid, 'status'))?.[1] ?? 0) / 1024;
}

function descriptorsOf({ pid }) {
  return namesIn(`/proc/${pid}/fd`).length;
}

/** Those that are open at both ends. */
function connectionsTo({ pid }, port) {
  const sockets = read(pid, 'net/tcp')
    .split('\n')
    .map((line) => line.trim().split(/\s+/));
  return sockets.filter(([, local, , state]) => state === ESTABLISHED && parseInt(local.split(':')[1], 16) === port)
    .length;
}

function* filesIn(folder) {
  for (const name of namesIn(folder)) {
    const stats = lstatSync(join(folder, name), { throwIfNoEntry: false });
    if (stats) yield { folder, name, size: stats.size };
    if (stats?.isDirectory()) yield* filesIn(join(folder, name));
  }
}

function namesIn(folder) {
  try {
    return readdirSync(folder);
  } catch (error) {
    if (error.code === 'ENOENT') return [];
    throw error;
  }
}
