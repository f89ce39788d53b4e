// No part of this has been run on macOS. The probe decides whether it holds.
import { realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Confinement, Interpreter } from './confinement.js';

export const SYSTEM_FOLDERS = [
  ['/usr/lib', '/System/Library', '/private/var/db/dyld', '/private/var/db/timezone'],
  ['/System/Volumes/Preboot/Cryptexes/OS', '/System/Cryptexes/OS'],
].flat();

/** The loader opens the root folder itself. */
export const SYSTEM_FILES = ['/', '/dev/null', '/dev/random', '/dev/urandom'];

/** By name, because other entries give away the arguments and environment of the user's other processes. */
const SYSCTLS = [
  '(sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")',
  '(sysctl-name "kern.version" "kern.hostname" "kern.boottime" "kern.argmax" "kern.maxfilesperproc")',
  '(sysctl-name "kern.usrstack64" "kern.secure_kernel" "vm.loadavg" "sysctl.proc_translated")',
].join(' ');

/** In a framework build, such as python.org's or Homebrew's, `python3` is a stub that becomes this file. */
const PYTHON_APP = /\/Python\.app\/Contents\/MacOS\/Python[^/]*$/;

/** macOS's Seatbelt, through `sandbox-exec`. */
export function seatbeltConfinement(interpreter: Interpreter): Confinement {
  const { executable, env, libraries } = interpreter;
  const programs = realPaths([executable, ...libraries.filter((path) => PYTHON_APP.test(path))]);
  const files = [
    ...SYSTEM_FILES,
    ...realPaths([executable, ...libraries, ...interpreter.files, ...(interpreter.listings ?? [])]),
  ];
  const folders = [...SYSTEM_FOLDERS, ...realPaths(interpreter.folders)];

  return {
    endsWithHost: false,
    command({ script, folder, memoryMb, scratch, folders: granted = [] }) {
      const having = (wanted: string): string[] =>
        granted.filter(({ access }) => access === wanted).map(({ path }) => path);
      const own = [...realPaths(scratch ? [folder, scratch.folder] : [folder]), ...granted.map(({ path }) => path)];
      const profile = new Profile('self');
      profile.allow('process-exec', { files: programs });
      profile.allow('file-read* file-map-executable', {
        // The script's folder is the working directory, whose name `getcwd` learns by opening it.
        files: [...files, ...realPaths([script, dirname(script)])],
        folders: [...folders, ...own],
      });
      profile.allow('file-write-data file-write-create file-write-unlink', {
        folders: [...realPaths(scratch ? [scratch.folder] : []), ...having('write')],
      });
      profile.allow('file-write-unlink', { folders: having('remove') });
      profile.add('(deny file-write-create (vnode-type SYMLINK))', '(deny file-link)');
      return { argv: profile.command([executable, ...interpreter.flags(memoryMb), script]), env };
    },
  };
}

/** A profile that denies all but what is added to it. */
export class Profile {
  readonly #rules: string[];
  /** Paths travel as parameters, so that no character in one can become part of the profile. */
  readonly #parameters = new Map<string, string>();

  /** `peers` are the processes that it may signal and ask about. */
  constructor(peers: 'self' | 'same-sandbox') {
    this.#rules = [
      '(version 1)',
      '(deny default)',
      '(deny process-info*)',
      `(allow process-info* (target ${peers}))`,
      `(allow signal (target ${peers}))`,
      `(allow sysctl-read ${SYSCTLS})`,
      '(allow file-read-metadata)',
    ];
  }

  /** Of two rules that match, the later one holds. */
  add(...rules: string[]): void {
    this.#rules.push(...rules);
  }

  allow(operations: string, paths: Paths): void {
    this.#addForPaths(`allow ${operations}`, paths);
  }

  deny(operations: string, paths: Paths): void {
    this.#addForPaths(`deny ${operations}`, paths);
  }

  command(argv: string[]): string[] {
    const parameters = [...this.#parameters].flatMap(([path, name]) => ['-D', `${name}=${path}`]);
    return ['/usr/bin/sandbox-exec', ...parameters, '-p', this.#rules.join('\n'), ...argv];
  }

  #addForPaths(rule: string, { files = [], folders = [] }: Paths): void {
    const filters = [
      ...files.map((path) => `(literal ${this.#parameter(path)})`),
      ...folders.map((path) => `(subpath ${this.#parameter(path)})`),
    ];
    // A rule with no filter would apply to every path.
    if (filters.length > 0) this.add(`(${rule} ${filters.join(' ')})`);
  }

  #parameter(path: string): string {
    const name = this.#parameters.get(path) ?? `PATH_${this.#parameters.size}`;
    this.#parameters.set(path, name);
    return `(param "${name}")`;
  }
}

interface Paths {
  files?: string[];
  folders?: string[];
}

/** Seatbelt matches a path after following its links. System libraries exist only in the loader's cache. */
export function realPaths(paths: readonly string[]): string[] {
  return paths.flatMap((path) => {
    try {
      return realpathSync(path);
    } catch {
      return [];
    }
  });
}
