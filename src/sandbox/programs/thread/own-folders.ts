import { closeSync, constants, openSync, readlinkSync } from 'node:fs';
import { errno, type StoppedCall } from './stopped-call.js';

export const AT_FDCWD = -100;

const O_PATH = 0o10000000;

/** A file that the supervisor holds open, so that what it checked is what it acts on. */
export interface Pinned {
  /** Leads to this very file, whatever has been renamed since. */
  path: string;
  place: 'inside' | 'root' | 'outside';
}

/** Finds the files that a call names as its caller would, and tells whether they lie in the sandbox's own folders. */
export class OwnFolders {
  /** Paths here are latin1, one character for each byte. */
  readonly roots: string[];

  constructor(folders: string[]) {
    this.roots = folders.map((folder) => Buffer.from(folder).toString('latin1'));
  }

  /** `from` is the caller's descriptor at which a relative path starts. An empty path names that file itself. */
  pin<Value>(call: StoppedCall, from: number, path: string, follow: boolean, use: (file: Pinned) => Value): Value {
    const flags = O_PATH | (follow || path === '' ? 0 : constants.O_NOFOLLOW);
    const descriptor = openSync(Buffer.from(asCallerSees(call.task, from, path), 'latin1'), flags);
    try {
      call.assertWaiting();
      const pinned = `/proc/self/fd/${descriptor}`;
      return use({ path: pinned, place: this.#placeOf(readlinkSync(pinned, 'latin1')) });
    } finally {
      closeSync(descriptor);
    }
  }

  /** For a name that is to be made, moved or replaced. Refuses one whose folder is not the sandbox's own. */
  pinEntry<Value>(call: StoppedCall, from: number, path: string, use: (entry: string) => Value): Value {
    const { folder, name } = splitPath(path);
    return this.pin(call, from, folder, true, (parent) => {
      if (parent.place === 'outside') throw errno('EACCES');
      return use(`${parent.path}/${name}`);
    });
  }

  #placeOf(realPath: string): Pinned['place'] {
    if (this.roots.includes(realPath)) return 'root';
    return this.roots.some((root) => realPath.startsWith(`${root}/`)) ? 'inside' : 'outside';
  }
}

export function cString(path: string): Buffer {
  return Buffer.from(`${path}\0`, 'latin1');
}

/** The name keeps any slashes that end it. */
export function splitPath(path: string): { folder: string; name: string } {
  const bare = path.slice(0, path.split('').findLastIndex((character) => character !== '/') + 1);
  if (bare === '') throw errno(path === '' ? 'ENOENT' : 'EBUSY');
  const start = bare.lastIndexOf('/') + 1;
  return { folder: path.slice(0, start) || '.', name: path.slice(start) };
}

function asCallerSees(task: number, from: number, path: string): string {
  // The C library changes a mode through /proc/self/fd when it must not follow a link.
  if (path.startsWith('/')) return path.replace(/^\/proc\/(thread-)?self\//, `/proc/${task}/`);
  const start = from === AT_FDCWD ? `/proc/${task}/cwd` : `/proc/${task}/fd/${from}`;
  return path === '' ? start : `${start}/${path}`;
}
