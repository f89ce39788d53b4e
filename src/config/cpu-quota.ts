import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';

const CGROUP_ROOT = '/sys/fs/cgroup';

/** The cores that this process can keep busy. Before version 22, Node's own count ignores a cgroup's quota. */
export function usableCores(cgroups = ownCgroups()): number {
  const ofVersion1 = (name: string): number => Number(readCgroup(join(CGROUP_ROOT, 'cpu'), `cpu.cfs_${name}_us`));
  const quotas = [...cpuQuotas(cgroups).map(({ cores }) => cores), ofVersion1('quota') / ofVersion1('period')];
  return Math.ceil(Math.min(availableParallelism(), ...quotas.filter((cores) => cores > 0)));
}

/** Those of the cgroups that limit the processor, with their limit in cores. */
export function cpuQuotas(cgroups: string[]): { dir: string; cores: number }[] {
  return cgroups.flatMap((dir) => {
    const [quota = Number.NaN, period = Number.NaN] = readCgroup(dir, 'cpu.max').split(' ').map(Number);
    return quota / period > 0 ? { dir, cores: quota / period } : [];
  });
}

/** The folders of this process's cgroup (version 2) and of those above it. */
export function ownCgroups(): string[] {
  const own = /^0::(.*)$/m.exec(readCgroup('/proc/self', 'cgroup'))?.[1];
  const dirs: string[] = [];
  for (let dir = join(CGROUP_ROOT, own ?? ''); dir.startsWith(CGROUP_ROOT); dir = dirname(dir)) dirs.push(dir);
  return dirs;
}

/** Empty where the system has no such file. */
export function readCgroup(dir: string, file: string): string {
  try {
    return readFileSync(join(dir, file), 'utf8');
  } catch {
    return '';
  }
}
