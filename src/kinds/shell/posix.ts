import koffi from 'koffi';

const libc = koffi.load(null);
const pipe = libc.func('int pipe(void *)');
const fcntl = libc.func('int fcntl(int, int, ...)');

const [F_SETFD, FD_CLOEXEC] = [2, 1];

/** Node's own pipes are sockets, on which programs cannot open /dev/stdout and /dev/stderr. */
export function openPipe(): { read: number; write: number } {
  const ends = Buffer.alloc(8);
  if (pipe(ends) !== 0) throw new Error(`no pipe could be opened (errno ${koffi.errno()})`);
  const [read, write] = [ends.readInt32LE(0), ends.readInt32LE(4)];
  for (const end of [read, write]) fcntl(end, F_SETFD, 'int', FD_CLOEXEC);
  return { read, write };
}
