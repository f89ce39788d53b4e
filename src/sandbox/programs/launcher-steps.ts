// These run in the launcher, before it becomes the program.
import { writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { syscall, words } from '../launcher/kernel.js';
import { sendDescriptors } from './descriptors.js';

const PR_SET_CHILD_SUBREAPER = 36;
const SECCOMP_SET_MODE_FILTER = 1;
const NEW_LISTENER = 0x8;
const WAIT_KILLABLE_RECV = 0x20;

export function prepareFirstProcess(): void {
  // Orphans then stay among the host's descendants, the only processes whose memory Yama lets it read.
  syscall('prctl', PR_SET_CHILD_SUBREAPER, 1);
  // Node ignores these, and that passes through execve. `yes | head` relies on the first.
  for (const signal of [constants.signals.SIGPIPE, constants.signals.SIGXFSZ]) {
    syscall('rt_sigaction', signal, words(0, 0, 0, 0), 0, 8);
  }
  // If the machine runs out of memory before the supervisor notices, the kernel picks the tree and not the host.
  writeFileSync('/proc/self/oom_score_adj', '1000', { flag: 'r+' });
}

/** Installs a filter, sends its listener to the supervisor, and waits until that has it. */
export function handOverListener(filter: Buffer, socket: number): void {
  sendDescriptors(socket, [installWithListener(filter)]);
  if (syscall('read', socket, Buffer.alloc(1), 1) !== 1) throw new Error('the supervisor has ended');
}

function installWithListener(filter: Buffer): number {
  let failure: unknown;
  // From Linux 5.19, the second flag keeps a signal from restarting a call that the supervisor has begun to serve.
  for (const flags of [NEW_LISTENER | WAIT_KILLABLE_RECV, NEW_LISTENER]) {
    try {
      return syscall('seccomp', SECCOMP_SET_MODE_FILTER, flags, filter);
    } catch (error) {
      failure = error;
    }
  }
  throw new Error(
    `this system refuses a seccomp listener (${(failure as Error).message}). ` +
      "A container's profile must allow the seccomp call, and its runtime must not hold a listener of its own",
  );
}
