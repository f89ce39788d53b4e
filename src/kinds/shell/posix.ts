import { constants } from 'node:os';
import koffi from 'koffi';

const libc = koffi.load(null);
const flock = libc.func('int flock(int, int)');
const pipe = libc.func('int pipe(void *)');
const fcntl = libc.func('int fcntl(int, int, ...)');

const LOCK = { exclusive: 2, noWait: 4 };
const [F_SETFD, FD_CLOEXEC] = [2, 1];

/** False while another holds the file's lock. Closing the descriptor frees it, and so does the death of this process. */
export function tryLock(descriptor: number): boolean {
  if (flock(descriptor, LOCK.exclusive | LOCK.noWait) === 0) return true;
  const errno = koffi.errno();
  if (errno === constants.errno.EWOULDBLOCK) return false;
  throw new Error(`its file system has no locks (errno ${errno})`);
}

/** Node's own pipes are sockets, on which programs cannot open /dev/stdout and /dev/stderr. */
export function openPipe(): { read: number; write: number } {
  const ends = Buffer.alloc(8);
  if (pipe(ends) !== 0) throw new Error(`no pipe could be opened (errno ${koffi.errno()})`);
  const [read, write] = [ends.readInt32LE(0), ends.readInt32LE(4)];
  for (const end of [read, write]) fcntl(end, F_SETFD, 'int', FD_CLOEXEC);
  return { read, write };
}
