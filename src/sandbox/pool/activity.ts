import { readFileSync } from 'node:fs';

/** So that a reading costs the same however large the pool is. Its processes take turns. */
const SAMPLED_AT_ONCE = 4;
/** The weight that earlier samples keep after each reading. */
const DECAY = 0.7;
const MS_PER_CLOCK_TICK = 10;

/** How the time of a pool's average process is spent, as shares from 0 to 1. The rest of it is spent asleep. */
export interface Activity {
  /** On a core. */
  running: number;
  /** On a core, or ready and waiting for one. A cgroup's throttling counts as such waiting. */
  runnable: number;
}

interface Sample {
  at: number;
  /** Of all its threads, in whole clock ticks. */
  cpuMs: number;
  mainCpuMs: number;
  /** How long its main thread has waited for a core. */
  readyMs: number;
}

/**
 * Tells processes that compute or lack a core from those that wait on something outside. It asks the kernel, which
 * also knows about calls that have not ended and threads that are blocked. Without Linux's /proc, all seem to sleep.
 */
export class ActivityMeter {
  /** By process id, the least recently sampled first. */
  readonly #samples = new Map<number, Sample | undefined>();
  #wallMs = 0;
  #cpuMs = 0;
  #mainCpuMs = 0;
  #readyMs = 0;

  read(pids: readonly number[]): Activity {
    const present = new Set(pids);
    for (const pid of this.#samples.keys()) if (!present.has(pid)) this.#samples.delete(pid);
    for (const pid of pids) if (!this.#samples.has(pid)) this.#samples.set(pid, takeSample(pid));
    this.#wallMs *= DECAY;
    this.#cpuMs *= DECAY;
    this.#mainCpuMs *= DECAY;
    this.#readyMs *= DECAY;
    for (const [pid, last] of [...this.#samples].slice(0, SAMPLED_AT_ONCE)) {
      const next = last && takeSample(pid, last);
      this.#samples.delete(pid);
      this.#samples.set(pid, next);
      if (!last || !next) continue;
      this.#wallMs += next.at - last.at;
      this.#cpuMs += next.cpuMs - last.cpuMs;
      this.#mainCpuMs += next.mainCpuMs - last.mainCpuMs;
      this.#readyMs += next.readyMs - last.readyMs;
    }
    const shareOf = (ms: number): number => Math.min(ms / Math.max(this.#wallMs, 1), 1);
    const cpuMs = Math.max(this.#cpuMs, this.#mainCpuMs);
    return { running: shareOf(cpuMs), runnable: shareOf(cpuMs + this.#readyMs) };
  }
}

/** How long the process's main thread has been ready to run, with no core free. Undefined where that cannot be read. */
export function msWaitedForCore(pid: number): number | undefined {
  return takeSample(pid)?.readyMs;
}

/** The CPU time of all its threads. Undefined where that cannot be read. */
export function cpuMsOf(pid: number): number | undefined {
  return takeSample(pid)?.cpuMs;
}

function takeSample(pid: number, last?: Sample): Sample | undefined {
  const stat = readProc(pid, 'stat');
  if (stat === undefined) return undefined;
  // The fields after the name, which may itself hold spaces and brackets.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ', 13);
  const cpuMs = (Number(fields[11]) + Number(fields[12])) * MS_PER_CLOCK_TICK;
  const times = readProc(pid, 'schedstat')?.split(' ', 2) ?? [];
  const [mainCpuMs = cpuMs, readyMs = 0] = times.map((ns) => Number(ns) / 1e6);
  const at = performance.now();
  // The kernel adds a wait for a core only when it ends.
  const stillReady = fields[0] === 'R' && mainCpuMs === last?.mainCpuMs;
  const leastReadyMs = last ? last.readyMs + (stillReady ? at - last.at : 0) : 0;
  return { at, cpuMs, mainCpuMs, readyMs: Math.max(readyMs, leastReadyMs) };
}

function readProc(pid: number, file: string): string | undefined {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return undefined;
  }
}
