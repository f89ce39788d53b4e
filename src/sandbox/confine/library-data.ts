import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Without these, libraries that draw text give empty boxes and report success. */
export const FONT_FOLDERS = [
  ['/etc/fonts', '/usr/share/fontconfig', '/var/cache/fontconfig', '/usr/lib/fontconfig/cache'],
  ['/usr/share/fonts', '/usr/local/share/fonts', '/Library/Fonts'],
].flat();

/** What a process may read of itself in /proc. */
export const OWN_PROC_FILES = ['stat', 'statm', 'status', 'cgroup'];

const MACHINE_FACTS = [
  ['/etc/os-release', '/etc/timezone'],
  ['/sys/devices/system/cpu/possible', '/sys/devices/system/cpu/present', '/sys/devices/system/cpu/kernel_max'],
].flat();

/** By controller. Version 2 of cgroups has one tree, with no name. */
const CGROUP_LIMITS: Record<string, string[]> = {
  '': ['memory.max', 'memory.high', 'cpu.max'],
  memory: ['memory.limit_in_bytes', 'memory.soft_limit_in_bytes'],
  cpu: ['cpu.cfs_quota_us', 'cpu.cfs_period_us'],
};

/** Files by which libraries size themselves. Some, such as DuckDB, abort on one that exists and cannot be opened. */
export function machineFiles(): string[] {
  return [...MACHINE_FACTS, ...OWN_PROC_FILES.map((name) => `/proc/self/${name}`), ...cgroupLimitFiles()];
}

/** Only the limits: what the group uses would tell of other processes. */
function cgroupLimitFiles(): string[] {
  if (process.platform !== 'linux') return [];
  let groups: string;
  try {
    groups = readFileSync('/proc/self/cgroup', 'utf8');
  } catch {
    return [];
  }
  return [...groups.matchAll(/^\d+:([^:]*):(.*)$/gm)].flatMap(([, controllers = '', path = '']) =>
    controllers.split(',').flatMap((controller) =>
      // A container often has its own group mounted as the root.
      [path, '/'].flatMap((group) =>
        (CGROUP_LIMITS[controller] ?? []).map((name) => join('/sys/fs/cgroup', controller, group, name)),
      ),
    ),
  );
}
