import { constants } from 'node:os';
import { syscall } from '../launcher/kernel.js';
import { close, setStatusFlags, socketPair } from './descriptors.js';
import { SOCK } from './socket-constants.js';

const F_SETOWN = 8;
const F_SETSIG = 10;
const O_ASYNC = 0o20000;
const SHUT_RDWR = 2;

/**
 * Has the kernel kill a process group when the returned function is called, or when this process ends in any way.
 * Each end of a socket pair sends SIGKILL as its I/O signal, so whichever closes first sets off the other. The kernel
 * holds the group itself and not its number, which may be another's by then.
 */
export function armKillSwitch(group: number): () => void {
  let ends: number[] = socketPair(SOCK.STREAM);
  const kill = (): void => {
    for (const end of ends) {
      // A child that is being spawned holds a copy for a moment, so closing alone could signal late.
      syscall('shutdown', end, SHUT_RDWR);
      close(end);
    }
    ends = [];
  };
  try {
    for (const end of ends) {
      syscall('fcntl', end, F_SETSIG, constants.signals.SIGKILL);
      syscall('fcntl', end, F_SETOWN, -group);
      setStatusFlags(end, O_ASYNC);
    }
  } catch (error) {
    kill();
    throw error;
  }
  return kill;
}
