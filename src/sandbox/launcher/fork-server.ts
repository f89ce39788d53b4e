// Runs in the launcher. One that stays up and forks for each process saves the start of a Node every time.
import { readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { close, receiveDescriptors } from '../programs/descriptors.js';
import { ints, syscall } from './kernel.js';
import { FORK_SERVER, type LaunchPlan } from './plan.js';

const CLONE_PARENT = 0x8000;
const MADV_DOFORK = 11;
const F_DUPFD_CLOEXEC = 1030;
const PR_SET_PDEATHSIG = 1;
const PR_SET_NAME = 15;
const { SIGCHLD, SIGKILL } = constants.signals;

type Span = [start: bigint, end: bigint];

/**
 * Returns only in a copy, with that copy's plan. A request is a list of descriptors: a file that holds the plan, and
 * then those that the program gets. Only the copy reads the plan, so none stays in the server's memory.
 */
export function forkOnRequest(): LaunchPlan {
  syscall('prctl', PR_SET_NAME, Buffer.from(`${FORK_SERVER.name}\0`));
  const spans = ordinarySpans();
  proveForking(spans);
  reply(0);
  for (;;) {
    const descriptors = receiveDescriptors(FORK_SERVER.socket, { wait: true });
    if (descriptors.length === 0) syscall('exit_group', 0);
    // The copy is the host's child, as a spawned launcher is, so the host reaps it and it dies with the host.
    const pid = fork(spans, CLONE_PARENT);
    if (pid === 0) return takeOver(descriptors);
    reply(pid);
    descriptors.forEach(close);
  }
}

/** A copy has one thread. That is safe because the server's others are idle: V8 runs with `--single-threaded`. */
function fork(spans: Span[], flags: number): number {
  // After this, V8 maps no new page before the fork, and the copy has room to run without a collection.
  gc?.({ type: 'minor' });
  for (const [start, end] of spans) {
    try {
      // V8 asks the kernel to leave its heap out of forks.
      syscall('madvise', start, end - start, MADV_DOFORK);
    } catch (error) {
      // The kernel reports a span's gaps, after it has done the rest.
      if ((error as NodeJS.ErrnoException).code !== 'ENOMEM') throw error;
    }
  }
  return syscall('clone', flags | SIGCHLD);
}

/** The address space, without the kernel's own mappings, at which `madvise` would stop. */
function ordinarySpans(): Span[] {
  const special = readFileSync('/proc/self/maps', 'latin1').matchAll(/^(\w+)-(\w+) .* (?:\[v|anon_inode:).*$/gm);
  const edges = [...special].flatMap(([, start, end]) => [BigInt(`0x${start}`), BigInt(`0x${end}`)]);
  const top = 2n ** 56n;
  const bounds = [0n, ...edges.filter((edge) => edge < top), top];
  return Array.from({ length: bounds.length / 2 }, (_, index) => bounds.slice(index * 2, index * 2 + 2) as Span);
}

/** Has one copy walk its whole heap. If this Node cannot run after a fork, the server never reports that it is ready. */
function proveForking(spans: Span[]): void {
  const pid = fork(spans, 0);
  if (pid === 0) {
    syscall('prctl', PR_SET_PDEATHSIG, SIGKILL);
    gc?.();
    syscall('exit_group', 0);
  }
  const status = ints(-1);
  syscall('wait4', pid, status, 0, 0);
  if (status.readInt32LE() !== 0) throw new Error('this Node does not run after a fork');
}

function reply(pid: number): void {
  syscall('write', FORK_SERVER.socket, ints(pid), 4);
}

/** Does what `spawn` does for a launcher. */
function takeOver([planFile, ...given]: number[]): LaunchPlan {
  const plan = readFileSync(planFile as number, 'utf8');
  syscall('setsid');
  // First out of the way, so that none is overwritten before its turn.
  const moved = given.map((descriptor) => syscall('fcntl', descriptor, F_DUPFD_CLOEXEC, given.length));
  for (const [place, descriptor] of moved.entries()) syscall('dup3', descriptor, place, 0);
  return JSON.parse(plan) as LaunchPlan;
}
