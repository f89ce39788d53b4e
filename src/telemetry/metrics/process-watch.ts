import { readFileSync } from 'node:fs';
import { readUsage } from '../../sandbox/confine/process-usage.js';
import type { ConfinedProcess, Sandbox } from '../../sandbox/sandbox.js';
import type { Counters } from './skill-counters.js';

/** USER_HZ, which Linux fixes at this on x64 and arm64. */
const TICKS_PER_SECOND = 100;

interface Watched {
  /** Undefined for a spare, which has no skill yet. */
  countersOf: (() => Counters) | undefined;
  countedSeconds: number;
}

export interface ProcessReading {
  counters: Counters | undefined;
  /** Undefined where the system has no /proc. */
  bytes: number | undefined;
}

/** Knows the sandbox's processes by watching them launch. It reads their usage only at a scrape, and as they end. */
export class ProcessWatch {
  readonly #live = new Map<number, Watched>();
  #countersOf: ((skillId: string) => Counters) | undefined;

  watch(sandbox: Sandbox): Sandbox {
    const launch = sandbox.launch.bind(sandbox);
    sandbox.launch = (options) => this.#follow(launch(options));
    return sandbox;
  }

  /** The first spares start before the catalog is read. */
  attribute(countersOf: (skillId: string) => Counters): void {
    this.#countersOf = countersOf;
  }

  /** Also brings each skill's CPU time up to date. */
  read(): ProcessReading[] {
    return Array.from(this.#live, ([pid, { countersOf }]) => {
      this.#countCpu(pid);
      return { counters: countersOf?.(), bytes: readUsage(pid)?.heldBytes };
    });
  }

  #follow(confined: ConfinedProcess): ConfinedProcess {
    const { child, channel } = confined;
    const { pid } = child;
    if (pid === undefined) return confined;
    const watched: Watched = { countersOf: undefined, countedSeconds: 0 };
    this.#live.set(pid, watched);
    child.once('exit', () => this.#live.delete(pid));
    // A process's figures vanish when it is reaped, so read them when the host kills it or its channel closes.
    channel.once('end', () => this.#countCpu(pid));
    const kill = child.kill.bind(child);
    child.kill = (signal) => {
      this.#countCpu(pid);
      return kill(signal);
    };
    const admit = confined.admit.bind(confined);
    confined.admit = (snapshot, skillId) => {
      if (skillId !== undefined) watched.countersOf = this.#countersOf?.bind(undefined, skillId);
      if (watched.countersOf) watched.countersOf().processStarts++;
      return admit(snapshot);
    };
    return confined;
  }

  #countCpu(pid: number): void {
    const watched = this.#live.get(pid);
    if (!watched?.countersOf) return;
    const seconds = Math.max(readCpuSeconds(pid), watched.countedSeconds);
    watched.countersOf().cpuSeconds += seconds - watched.countedSeconds;
    watched.countedSeconds = seconds;
  }
}

function readCpuSeconds(pid: number): number {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
    // The process's name comes in parentheses, and may hold any character.
    const [user, system] = stat
      .slice(stat.lastIndexOf(')') + 2)
      .split(' ')
      .slice(11);
    return (Number(user) + Number(system)) / TICKS_PER_SECOND;
  } catch {
    return 0;
  }
}
