import { readFileSync } from 'node:fs';
import { readUsage } from '../../confine/process-usage.js';
import { describeMembers } from '../members.js';
import type { Excess, ProcessLimits } from '../messages.js';

const MIB = 1024 * 1024;
/** A guest does not collect the orphans that it inherits. They hold only an id each, until the tree ends. */
const MAX_ZOMBIES = 2048;

/** Names a limit that these processes have passed together. */
export function findExcess(pids: number[], limits: ProcessLimits): Excess | undefined {
  const tooMany: Excess = { limit: 'processes', excess: `more than ${limits.processes} processes` };
  if (pids.length > limits.processes + MAX_ZOMBIES) return tooMany;
  const tasks = describeMembers(pids).flatMap(({ task, alive }) => (alive ? task : []));
  if (tasks.length > limits.processes) return tooMany;
  const usages = tasks.flatMap((task) => {
    const usage = readUsage(task);
    return usage ? { task, threads: usage.threads, bytes: usage.heldBytes + usage.sharedBytes } : [];
  });
  if (sum(usages.map(({ threads }) => threads)) > limits.threads)
    return { limit: 'processes', excess: `more than ${limits.threads} threads` };
  if (sum(usages.map(({ bytes }) => bytes)) <= limits.memoryBytes) return undefined;
  // That sum counts a page once for each process that shares it. The exact one takes far longer.
  const exact = sum(usages.map(({ task, bytes }) => proportionalBytes(task, bytes)));
  if (exact <= limits.memoryBytes) return undefined;
  return { limit: 'memory', excess: `more than ${Math.round(limits.memoryBytes / MIB)} MB of memory` };
}

function proportionalBytes(task: number, estimate: number): number {
  try {
    const rollup = readFileSync(`/proc/${task}/smaps_rollup`, 'latin1');
    const tables = readFileSync(`/proc/${task}/status`, 'latin1');
    const fields = (rollup + tables).matchAll(/^(?:Pss_Anon|Pss_Shmem|SwapPss|VmPTE):\s+(\d+)/gm);
    return sum([...fields].map(([, kilobytes]) => Number(kilobytes) * 1024));
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EACCES' ? estimate : 0;
  }
}

function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
