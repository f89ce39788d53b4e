import { once } from 'node:events';
import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const MB = 2 ** 20;
const DATABASE = 'skillyard.db';
const TICKS_A_SECOND = 100;

/** One reading of the server and its state folder. Linux only. */
export async function sample(child, stateDir) {
  const proc = `/proc/${child.pid}`;
  const printed = once(child.stdout, 'data');
  child.kill('SIGUSR2');
  const live = Number(/live (\d+)/.exec(await printed)[1]);
  const database = lstatSync(join(stateDir, DATABASE)).size;
  const { bytes, entries } = weigh(stateDir);
  return {
    live: live / MB,
    resident: /^VmRSS:\s+(\d+)/m.exec(readFileSync(`${proc}/status`, 'utf8'))[1] / 1024,
    descriptors: readdirSync(`${proc}/fd`).length,
    // Zombies count: a child that is never reaped is a leak too.
    children: readFileSync(`${proc}/task/${child.pid}/children`, 'utf8').match(/\d+/g)?.length ?? 0,
    database: database / MB,
    disk: bytes / MB,
    entries,
  };
}

/** Of the server and the children that it has reaped. */
export function cpuSeconds(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return fields.slice(11, 15).reduce((sum, ticks) => sum + ticks / TICKS_A_SECOND, 0);
}

function weigh(folder, total = { bytes: 0, entries: 0 }) {
  for (const name of namesIn(folder)) {
    const stats = name === DATABASE ? undefined : lstatSync(join(folder, name), { throwIfNoEntry: false });
    if (!stats) continue;
    total.entries++;
    total.bytes += stats.size;
    if (stats.isDirectory()) weigh(join(folder, name), total);
  }
  return total;
}

function namesIn(folder) {
  try {
    return readdirSync(folder);
  } catch (error) {
    if (error.code === 'ENOENT') return [];
    throw error;
  }
}
