import { readUsage } from '../../../sandbox/confine/process-usage.js';

/** The memory that each tree holds, by the id of its first process. Empty where the system has no /proc. */
export async function measureTrees(leaders: number[]): Promise<Map<number, number>> {
  if (process.platform !== 'linux' || leaders.length === 0) return new Map();
  // It loads koffi.
  const { findProcesses } = await import('../../../sandbox/programs/members.js');
  const sum = (pids: number[]): number => pids.reduce((bytes, pid) => bytes + (readUsage(pid)?.heldBytes ?? 0), 0);
  return new Map(Array.from(findProcesses(leaders), ([leader, pids]) => [leader, sum(pids)]));
}
