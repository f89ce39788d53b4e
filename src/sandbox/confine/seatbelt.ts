import { realpathSync } from 'node:fs';
import type { Confinement, Interpreter } from './confinement.js';

const SYSTEM_FOLDERS = [
  ['/usr/lib', '/System/Library', '/private/var/db/dyld', '/private/var/db/timezone'],
  ['/System/Volumes/Preboot/Cryptexes/OS', '/System/Cryptexes/OS'],
].flat();

/** The loader opens the root folder itself. */
const SYSTEM_FILES = ['/', '/dev/null', '/dev/random', '/dev/urandom'];

/** By name, because other entries give away the arguments and environment of the user's other processes. */
const SYSCTLS = [
  '(sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")',
  '(sysctl-name "kern.version" "kern.hostname" "kern.boottime" "kern.argmax" "kern.maxfilesperproc")',
  '(sysctl-name "kern.usrstack64" "kern.secure_kernel" "vm.loadavg" "sysctl.proc_translated")',
].join(' ');

/** macOS's Seatbelt, through `sandbox-exec`. */
export function seatbeltConfinement(interpreter: Interpreter): Confinement {
  const { executable, env } = interpreter;
  const files = [
    ...SYSTEM_FILES,
    ...realPaths([executable, ...interpreter.libraries, ...interpreter.files, ...(interpreter.listings ?? [])]),
  ];
  const folders = [...SYSTEM_FOLDERS, ...realPaths(interpreter.folders)];

  return {
    endsWithHost: false,
    command({ script, folder, memoryMb, scratch }) {
      // Paths travel as parameters, so that no character in one can become part of the profile.
      const parameters: string[] = [];
      const filter = (kind: 'literal' | 'subpath', path: string): string => {
        const name = `PATH_${parameters.length / 2}`;
        parameters.push('-D', `${name}=${path}`);
        return `(${kind} (param "${name}"))`;
      };
      const readable = [
        ...[...files, script].map((path) => filter('literal', path)),
        ...[...folders, folder].map((path) => filter('subpath', path)),
      ];
      const profile = [
        '(version 1)',
        '(deny default)',
        '(deny process-info*)',
        '(allow process-info* (target self))',
        '(allow signal (target self))',
        `(allow process-exec ${filter('literal', executable)})`,
        `(allow sysctl-read ${SYSCTLS})`,
        '(allow file-read-metadata)',
        `(allow file-read* file-map-executable ${readable.join(' ')})`,
        ...(scratch
          ? [
              `(allow file-read* file-write-data file-write-create file-write-unlink ${filter('subpath', scratch.folder)})`,
              '(deny file-write-create (vnode-type SYMLINK))',
              '(deny file-link)',
            ]
          : []),
      ].join('\n');
      const program = [executable, ...interpreter.flags(memoryMb), script];
      return { argv: ['/usr/bin/sandbox-exec', ...parameters, '-p', profile, ...program], env };
    },
  };
}

/** Seatbelt matches a path after following its links. System libraries exist only in the loader's cache. */
function realPaths(paths: string[]): string[] {
  return paths.flatMap((path) => {
    try {
      return realpathSync(path);
    } catch {
      return [];
    }
  });
}
