import { cpus, freemem, totalmem } from 'node:os';
import { cpuQuotas, ownCgroups, readCgroup, usableCores } from '../../../config/cpu-quota.js';

export interface LoadReading {
  /** From 0 to 1, since the last reading. */
  cpuBusy: number;
  freeBytes: number;
  totalBytes: number;
}

/** How much of the machine is in use, or of the tightest cgroup (version 2) around this process, whichever is more. */
export class MachineLoad {
  readonly cores: number;
  /** The cgroups that limit the processor, with their limit in cores. */
  readonly #quotas: { dir: string; cores: number }[];
  readonly #memories: { dir: string; bytes: number }[];
  #last: { used: number; total: number }[];

  /** `cgroups` are the folders of this process's cgroup and of those above it. */
  constructor(cgroups = ownCgroups()) {
    this.#quotas = cpuQuotas(cgroups);
    this.#memories = cgroups.flatMap((dir) => {
      const bytes = Number(readCgroup(dir, 'memory.max'));
      return bytes > 0 ? { dir, bytes } : [];
    });
    this.cores = usableCores(cgroups);
    this.#last = this.#cpuTimes();
  }

  read(): LoadReading {
    const [last, now] = [this.#last, this.#cpuTimes()];
    this.#last = now;
    const shares = now.map(({ used, total }, at) => (used - (last[at]?.used ?? 0)) / (total - (last[at]?.total ?? 0)));
    // The kernel gives back cached files before it kills anything.
    const free = this.#memories.map(
      ({ dir, bytes }) =>
        bytes - Number(readCgroup(dir, 'memory.current')) + field(dir, 'memory.stat', 'inactive_file'),
    );
    return {
      cpuBusy: Math.max(0, ...shares.filter(Number.isFinite)),
      freeBytes: Math.min(freemem(), ...free),
      totalBytes: Math.min(totalmem(), ...this.#memories.map(({ bytes }) => bytes)),
    };
  }

  #cpuTimes(): { used: number; total: number }[] {
    const host = { used: 0, total: 0 };
    for (const { times } of cpus()) {
      const used = times.user + times.nice + times.sys + times.irq;
      host.used += used;
      host.total += used + times.idle;
    }
    const limited = this.#quotas.map(({ dir, cores }) => ({
      used: field(dir, 'cpu.stat', 'usage_usec') / 1000,
      total: performance.now() * cores,
    }));
    return [host, ...limited];
  }
}

function field(dir: string, file: string, name: string): number {
  return Number(new RegExp(`^${name} (\\d+)$`, 'm').exec(readCgroup(dir, file))?.[1] ?? 0);
}
