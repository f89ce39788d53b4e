import { constants } from 'node:os';
import koffi from 'koffi';

const flock = koffi.load(null).func('int flock(int, int)');

const MODES = { shared: 1, exclusive: 2 };
const NO_WAIT = 4;

export type LockMode = keyof typeof MODES;

/** False while another holds the file's lock. Closing the descriptor frees it, and so does the death of this process. */
export function tryLock(descriptor: number, mode: LockMode = 'exclusive'): boolean {
  if (flock(descriptor, MODES[mode] | NO_WAIT) === 0) return true;
  const errno = koffi.errno();
  if (errno === constants.errno.EWOULDBLOCK) return false;
  throw new Error(`its file system has no locks (errno ${errno})`);
}
