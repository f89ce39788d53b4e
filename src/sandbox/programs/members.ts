import { readdirSync, readFileSync } from 'node:fs';
import { syscall, words } from '../launcher/kernel.js';

export interface Member {
  pid: number;
  parent: number;
  /** A thread that still runs. Once its first thread has ended, /proc shows nothing under a process's own id. */
  task: number;
  /** False for a zombie. */
  alive: boolean;
}

/** Undefined for a process or thread that is gone. */
export function groupOf(id: number): number | undefined {
  try {
    return syscall('getpgid', id);
  } catch {
    return undefined;
  }
}

/** The processes of some groups, in one pass over the machine's. */
export function findProcesses(groups: number[]): Map<number, number[]> {
  const found = new Map(groups.map((group): [number, number[]] => [group, []]));
  for (const pid of readdirSync('/proc').map(Number)) if (pid > 0) found.get(groupOf(pid) ?? 0)?.push(pid);
  return found;
}

export function membersOf(group: number): Member[] {
  return describeMembers(findProcesses([group]).get(group) ?? []);
}

/** Leaves out those that are gone by now. */
export function describeMembers(pids: number[]): Member[] {
  return pids.flatMap((pid) => {
    try {
      const stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
      // The name before these fields may hold any character.
      const [state, parent] = stat.slice(stat.lastIndexOf(')') + 2).split(' ', 2);
      const task =
        state === 'Z' || state === 'X'
          ? readdirSync(`/proc/${pid}/task`)
              .map(Number)
              .find((id) => id !== pid)
          : pid;
      return { pid, parent: Number(parent), task: task ?? pid, alive: task !== undefined };
    } catch (error) {
      if (isGone(error)) return [];
      throw error;
    }
  });
}

/** Changes whenever one of these processes has run. It costs far less than a look at /proc. */
export function activityOf(pids: number[]): string {
  const time = words(0, 0);
  const readClock = (pid: number): string => {
    try {
      // The id of a process's CPU clock, as clock_getcpuclockid(3) makes it.
      syscall('clock_gettime', (~pid << 3) | 2, time);
      return `${pid}:${time.toString('hex')}`;
    } catch {
      return `${pid}`;
    }
  };
  return pids.map(readClock).join();
}

/** The id that the kernel gave out last. */
export function newestProcess(): number {
  return Number(readFileSync('/proc/loadavg', 'latin1').split(' ')[4]);
}

/** Does nothing where the process or group has just ended. */
export function signal(target: number, number: number): void {
  try {
    syscall('kill', target, number);
  } catch (error) {
    if (!isGone(error)) throw error;
  }
}

function isGone(error: unknown): boolean {
  const { code } = error as NodeJS.ErrnoException;
  return code === 'ENOENT' || code === 'ESRCH';
}
