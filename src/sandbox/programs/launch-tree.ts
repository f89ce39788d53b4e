import { realpathSync } from 'node:fs';
import { grants, MAX_OPEN_FILES } from '../confine/linux.js';
import { pinStatFile } from '../confine/process-usage.js';
import { compileFilter } from '../confine/seccomp-filter.js';
import { landlockAbi } from '../launcher/landlock.js';
import type { PathGrant, LaunchPlan } from '../launcher/plan.js';
import type { Architecture } from '../launcher/syscall-numbers.js';
import { type DiskLimit, watchDisk } from './disk-usage.js';
import type { ProcessLimits } from './messages.js';
import { programRules } from './program-rules.js';
import type { Supervised } from './supervised.js';
import type { SupervisedLaunch, Supervisor } from './supervisor.js';
import { programEnvironment, type SystemAccess, systemGrants } from './system-grants.js';

export interface TreeLaunch extends SystemAccess, Pick<SupervisedLaunch, 'stdio' | 'network'> {
  /** The program's absolute path comes first. */
  argv: string[];
  /** Added to `PATH`, `HOME`, `TMPDIR` and the few others that every tree gets. */
  env?: Record<string, string>;
  /** The scratch folder, unless given. */
  cwd?: string;
  /** Its `HOME` and `TMPDIR`. */
  scratch: DiskLimit;
  /** Further folders of its own, each with its limit. */
  measured?: DiskLimit[];
  /** Folders that it may write to, and whose contents are not its alone to count. */
  writable?: string[];
  /** Whatever else it needs, such as a guest's script and snapshot, or a folder to read. */
  grants?: PathGrant[];
  /** Those that are passed over where the path is missing. */
  optionalGrants?: PathGrant[];
  /** The size that one file may reach, where that is more than the largest limit. */
  fileBytes?: number | undefined;
  limits: ProcessLimits;
}

/** Starts a program that may start others, under the wider profile. */
export function launchTree(supervisor: Supervisor, launch: TreeLaunch): Supervised {
  const { scratch, measured = [], writable = [], stdio, network, limits } = launch;
  const disks = [scratch, ...measured];
  // A path that was checked is not resolved again: a link that was swapped in since must fail the launch.
  const checked = new Set(launch.grants?.flatMap(({ path, exact }) => (exact ? path : [])));
  const ownFolders = [...disks.map(({ folder }) => folder), ...writable].map((folder) =>
    checked.has(folder) ? folder : realpathSync.native(folder),
  );
  const home = ownFolders[0] as string;
  const abi = landlockAbi();
  const plan: LaunchPlan = {
    hostPid: process.pid,
    required: [
      ...grants(
        'workspace',
        ownFolders.filter((folder) => !checked.has(folder)),
      ),
      ...(launch.grants ?? []),
    ],
    optional: [...systemGrants(launch), ...(launch.optionalGrants ?? [])],
    openFiles: MAX_OPEN_FILES,
    fileBytes: Math.max(launch.fileBytes ?? 0, ...disks.map(({ bytes }) => bytes)),
    filter: compileFilter(programRules(abi), process.arch as Architecture),
    execKey: [0, 0],
    landlockAbi: abi,
    tree: true,
    argv: launch.argv,
    env: { ...programEnvironment(home, launch.places), ...launch.env },
  };
  const tree = supervisor.launch({ plan, cwd: launch.cwd ?? home, stdio, network, ownFolders, limits });
  void tree.ended.then(pinStatFile(tree.child.pid as number));
  void watchDisk(tree, disks);
  return tree;
}
