import { readFileSync } from 'node:fs';
import { availableParallelism, cpus, freemem, totalmem } from 'node:os';
import { dirname, join } from 'node:path';

const CGROUP_ROOT = '/sys/fs/cgroup';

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
    this.#quotas = cgroups.flatMap((dir) => {
      const [quota = Number.NaN, period = Number.NaN] = read(dir, 'cpu.max').split(' ').map(Number);
      return quota / period > 0 ? { dir, cores: quota / period } : [];
    });
    this.#memories = cgroups.flatMap((dir) => {
      const bytes = Number(read(dir, 'memory.max'));
      return bytes > 0 ? { dir, bytes } : [];
    });
    this.cores = Math.ceil(Math.min(availableParallelism(), ...this.#quotas.map(({ cores }) => cores)));
    this.#last = this.#cpuTimes();
  }

  read(): LoadReading {
    const [last, now] = [this.#last, this.#cpuTimes()];
    this.#last = now;
    const shares = now.map(({ used, total }, at) => (used - (last[at]?.used ?? 0)) / (total - (last[at]?.total ?? 0)));
    // The kernel gives back cached files before it kills anything.
    const free = this.#memories.map(
      ({ dir, bytes }) => bytes - Number(read(dir, 'memory.current')) + field(dir, 'memory.stat', 'inactive_file'),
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

function ownCgroups(): string[] {
  const own = /^0::(.*)$/m.exec(read('/proc/self', 'cgroup'))?.[1];
  const dirs: string[] = [];
  for (let dir = join(CGROUP_ROOT, own ?? ''); dir.startsWith(CGROUP_ROOT); dir = dirname(dir)) dirs.push(dir);
  return dirs;
}

function field(dir: string, file: string, name: string): number {
  return Number(new RegExp(`^${name} (\\d+)$`, 'm').exec(read(dir, file))?.[1] ?? 0);
}

/** Empty where the system has no such file. */
function read(dir: string, file: string): string {
  try {
    return readFileSync(join(dir, file), 'utf8');
  } catch {
    return '';
  }
}
