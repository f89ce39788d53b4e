import { randomInt } from 'node:crypto';
import { HANDOVER_DESCRIPTOR } from '../../core/network-messages.js';
import type { PathGrant, LaunchPlan } from '../launcher/plan.js';
import type { Architecture } from '../launcher/syscall-numbers.js';
import type { ProcessFolder } from '../sandbox.js';
import type { Confinement, Interpreter } from './confinement.js';
import { handoverRules } from './handover-rules.js';
import { withoutExtraCertificates } from './host-trust.js';
import { compileFilter } from './seccomp-filter.js';
import { folderRules, scratchRules, seccompRules, socketPairRules } from './seccomp-rules.js';

export const MAX_OPEN_FILES = 1024;

/** `/proc/self` is resolved by the launcher, whose process id the interpreter keeps. */
export const SYSTEM_FILES = [
  ['/dev/null', '/dev/urandom', '/etc/ld.so.cache', '/etc/ld-musl-x86_64.path', '/etc/ld-musl-aarch64.path'],
  ['/proc/self/stat', '/proc/self/maps', '/proc/cpuinfo', '/proc/meminfo', '/proc/stat'],
  ['/sys/devices/system/cpu/online'],
].flat();

/** Landlock and seccomp, applied by the launcher. */
export function linuxConfinement(interpreter: Interpreter, architecture: Architecture): Confinement {
  const { executable, env } = interpreter;
  const execKey: [number, number] = [randomInt(2 ** 32), randomInt(2 ** 32)];
  const rules = [...(interpreter.socketPairs ? socketPairRules() : []), ...seccompRules(execKey)];
  const filter = compileFilter(rules, architecture);
  const programs = grants('program', [executable, ...interpreter.libraries]);
  const optional = [
    ...grants('file', [...SYSTEM_FILES, ...interpreter.files]),
    ...grants('folder', interpreter.folders),
    ...grants('listing', interpreter.listings ?? []),
  ];
  const offlineEnv = withoutExtraCertificates(env);

  return {
    endsWithHost: true,
    command({ script, folder, memoryMb, scratch, folders = [], offline, takesSockets }) {
      const changed = folders.filter(({ access }) => access !== 'read');
      const sizes = [...changed.map(({ fileBytes }) => fileBytes), ...(scratch ? [scratch.bytes] : [])];
      const writeRules = [...(changed.length > 0 ? folderRules() : []), ...(sizes.length > 0 ? scratchRules() : [])];
      const added = [...(takesSockets ? handoverRules(interpreter.socketPairs === true) : []), ...writeRules];
      const plan: LaunchPlan = {
        hostPid: process.pid,
        required: [
          ...programs,
          { path: script, kind: 'file' },
          { path: folder, kind: 'folder' },
          ...grants('scratch', scratch ? [scratch.folder] : []),
          ...folderGrants(folders, 'scratch'),
        ],
        optional,
        openFiles: MAX_OPEN_FILES,
        fileBytes: sizes.length > 0 ? Math.max(...sizes) : undefined,
        filter: added.length > 0 ? compileFilter([...added, ...rules], architecture) : filter,
        descriptors: takesSockets ? HANDOVER_DESCRIPTOR + 1 : undefined,
        execKey,
        argv: [executable, ...interpreter.flags(memoryMb), script],
        env: offline ? offlineEnv : env,
      };
      return { plan };
    },
    async loadMemoryCap() {
      const { lowerLimit, RLIMIT } = await import('../launcher/kernel.js');
      return (pid, bytes) => lowerLimit(pid, RLIMIT.data, bytes);
    },
  };
}

export function grants(kind: PathGrant['kind'], paths: string[]): PathGrant[] {
  return paths.map((path) => ({ path, kind }));
}

/** `writing` is the kind of grant for a folder to write in. */
export function folderGrants(folders: readonly ProcessFolder[], writing: 'scratch' | 'workspace'): PathGrant[] {
  const kinds = { read: 'folder', write: writing, remove: 'removal' } as const;
  return folders.map(({ path, access }) => ({ path, kind: kinds[access], exact: true }));
}
