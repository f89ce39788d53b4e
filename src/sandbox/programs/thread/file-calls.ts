import { chmodSync } from 'node:fs';
import { RLIMIT, syscall, words } from '../../launcher/kernel.js';
import type { Handlers } from './handlers.js';
import { AT_FDCWD, cString, type OwnFolders, type Pinned } from './own-folders.js';
import { errno, type StoppedCall } from './stopped-call.js';

const AT_SYMLINK_NOFOLLOW = 0x100;
const AT_SYMLINK_FOLLOW = 0x400;
const AT_EMPTY_PATH = 0x1000;
const RENAME_NOREPLACE = 1;
const MODE_WITHOUT_SET_ID = 0o1777;

/** A file as a call names it. */
interface Named {
  from: number;
  path: string;
  follow: boolean;
}

/** The changes to files that Landlock cannot confine. The supervisor makes them, within the sandbox's own folders. */
export function fileCalls(own: OwnFolders): Handlers {
  function change(call: StoppedCall, { from, path, follow }: Named, act: (file: Pinned) => void): void {
    own.pin(call, from, path, follow, (file) => {
      if (file.place === 'outside') throw errno('EACCES');
      act(file);
    });
    call.succeed();
  }

  function chmod(call: StoppedCall, named: Named, mode: number): void {
    // Who else may enter the folder itself is the operator's choice, but `tar` and `cp -a` try to set it.
    change(call, named, ({ path, place }) => place === 'root' || chmodSync(path, mode & MODE_WITHOUT_SET_ID));
  }

  function setTimes(call: StoppedCall, named: Named, times: Buffer | 0): void {
    change(call, named, ({ path }) => syscall('utimensat', AT_FDCWD, cString(path), times, 0));
  }

  function truncate(call: StoppedCall): void {
    change(call, plain(call, 0), ({ path }) => {
      // The caller's limit on the size of a file does not bind the supervisor.
      const limit = words(0, 0);
      syscall('prlimit64', call.task, RLIMIT.fileSize, 0, limit);
      if (call.long(1) > limit.readBigUInt64LE(0)) throw errno('EFBIG');
      syscall('truncate', cString(path), call.long(1));
    });
  }

  function rename(call: StoppedCall, source: Named, target: Named, flags = 0): void {
    if ((flags & ~RENAME_NOREPLACE) !== 0) throw errno('EINVAL');
    own.pinEntry(call, source.from, source.path, (old) =>
      own.pinEntry(call, target.from, target.path, (entry) =>
        syscall('renameat2', AT_FDCWD, cString(old), AT_FDCWD, cString(entry), flags),
      ),
    );
    call.succeed();
  }

  function link(call: StoppedCall, source: Named, target: Named, flags = 0): void {
    change(call, { ...source, follow: (flags & AT_SYMLINK_FOLLOW) !== 0 }, ({ path }) =>
      own.pinEntry(call, target.from, target.path, (entry) =>
        syscall('linkat', AT_FDCWD, cString(path), AT_FDCWD, cString(entry), AT_SYMLINK_FOLLOW),
      ),
    );
  }

  return {
    chmod: (call) => chmod(call, plain(call, 0), call.int(1)),
    fchmod: (call) => chmod(call, opened(call), call.int(1)),
    fchmodat: (call) => chmod(call, relative(call, 0), call.int(2)),
    fchmodat2: (call) => chmod(call, relative(call, 0, call.int(3)), call.int(2)),
    utime: (call) => setTimes(call, plain(call, 0), readSeconds(call, 1)),
    utimes: (call) => setTimes(call, plain(call, 0), readTimes(call, 1, 1000n)),
    futimesat: (call) => setTimes(call, call.long(1) ? relative(call, 0) : opened(call), readTimes(call, 2, 1000n)),
    utimensat: (call) =>
      setTimes(call, call.long(1) ? relative(call, 0, call.int(3)) : opened(call), readTimes(call, 2, 1n)),
    truncate,
    rename: (call) => rename(call, plain(call, 0), plain(call, 1)),
    renameat: (call) => rename(call, relative(call, 0), relative(call, 2)),
    renameat2: (call) => rename(call, relative(call, 0), relative(call, 2), call.int(4)),
    link: (call) => link(call, plain(call, 0), plain(call, 1)),
    linkat: (call) => link(call, relative(call, 0, call.int(4)), relative(call, 2), call.int(4)),
  };
}

function plain(call: StoppedCall, index: number): Named {
  const path = call.readPath(call.long(index));
  if (path === '') throw errno('ENOENT');
  return { from: AT_FDCWD, path, follow: true };
}

/** A folder's descriptor, and the path in the argument after it. */
function relative(call: StoppedCall, index: number, flags = 0): Named {
  const path = call.readPath(call.long(index + 1));
  if (path === '' && (flags & AT_EMPTY_PATH) === 0) throw errno('ENOENT');
  return { from: call.int(index), path, follow: (flags & AT_SYMLINK_NOFOLLOW) === 0 };
}

function opened(call: StoppedCall): Named {
  if (call.describe(call.int(0)) === undefined) throw errno('EBADF');
  return { from: call.int(0), path: '', follow: true };
}

/** Two pairs of seconds and a fraction, as two `timespec`s. A null pointer means now. */
function readTimes(call: StoppedCall, index: number, nanosecondsPerUnit: bigint): Buffer | 0 {
  if (call.long(index) === 0n) return 0;
  const times = call.read(call.long(index), 32);
  return words(
    ...[0, 16].flatMap((at) => [times.readBigInt64LE(at), times.readBigInt64LE(at + 8) * nanosecondsPerUnit]),
  );
}

function readSeconds(call: StoppedCall, index: number): Buffer | 0 {
  if (call.long(index) === 0n) return 0;
  const times = call.read(call.long(index), 16);
  return words(times.readBigInt64LE(0), 0, times.readBigInt64LE(8), 0);
}
