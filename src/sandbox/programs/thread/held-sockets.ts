import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { ints, syscall } from '../../launcher/kernel.js';
import { close, setStatusFlags, statusFlags } from '../descriptors.js';
import { membersOf } from '../members.js';
import { AF, LEVEL, SOCK, SOCKET_OPTIONS } from '../socket-constants.js';
import { getOption, type HeldSocket, setOption } from './socket-io.js';
import { errno, type StoppedCall } from './stopped-call.js';

const MAX_HELD = 512;
const MIN_PRUNE_AT = 16;

/**
 * The sockets of one sandbox that are neither connected nor listening yet. The supervisor makes each and keeps a
 * descriptor, so that it can connect the very socket that the program has set options on, copied or begun to poll.
 * (`pidfd_getfd` would fetch one when needed, but containers refuse it.)
 */
export class HeldSockets {
  readonly #group: number;
  readonly #held = new Map<string, HeldSocket>();
  #pruneAt = MIN_PRUNE_AT;

  constructor(group: number) {
    this.#group = group;
  }

  /** Answers a call of `socket`. */
  create(call: StoppedCall, family: number, type: number): void {
    if (this.#held.size >= this.#pruneAt) this.prune();
    if (this.#held.size >= MAX_HELD) throw errno('EMFILE');
    const descriptor = syscall('socket', family, type | SOCK.CLOEXEC, 0);
    this.#held.set(nameOf(descriptor), { descriptor, family, bound: false });
    call.succeed(call.install(descriptor, { closeOnExec: (type & SOCK.CLOEXEC) !== 0 }));
  }

  find(name: string): HeldSocket | undefined {
    return this.#held.get(name);
  }

  /** From here on, closing the descriptor is up to the caller. */
  take(name: string): void {
    this.#held.delete(name);
  }

  release(name: string): void {
    const socket = this.#held.get(name);
    this.#held.delete(name);
    if (socket) close(socket.descriptor);
  }

  get anyBound(): boolean {
    return [...this.#held.values()].some(({ bound }) => bound);
  }

  /** Lets go of those that the programs have closed. */
  prune(): void {
    const open = new Set(membersOf(this.#group).flatMap(({ task }) => descriptorsOf(task)));
    for (const name of this.#held.keys()) if (!open.has(name)) this.release(name);
    this.#pruneAt = Math.min(MAX_HELD, Math.max(MIN_PRUNE_AT, this.#held.size * 2));
  }

  close(): void {
    for (const name of this.#held.keys()) this.release(name);
  }
}

/** A socket that was bound sits on the tree's own loopback address, so a fresh one takes its place to connect. */
export function replaceWithUnbound(call: StoppedCall, socket: HeldSocket): void {
  const old = socket.descriptor;
  socket.descriptor = syscall('socket', socket.family, SOCK.STREAM | SOCK.CLOEXEC, 0);
  try {
    setStatusFlags(socket.descriptor, statusFlags(old));
    for (const [level, names] of SOCKET_OPTIONS) {
      if (level === LEVEL.IPV6 && socket.family !== AF.INET6) continue;
      for (const [label, name] of Object.entries(names))
        if (label !== 'PASSCRED') copyOption(old, socket.descriptor, level, name, label);
    }
    const flags = /^flags:\s+(\d+)/m.exec(readFileSync(`/proc/${call.task}/fdinfo/${call.int(0)}`, 'latin1'))?.[1];
    call.install(socket.descriptor, { at: call.int(0), closeOnExec: (Number(`0o${flags}`) & SOCK.CLOEXEC) !== 0 });
  } finally {
    close(old);
  }
}

function copyOption(from: number, to: number, level: number, name: number, label: string): void {
  const value = getOption(from, level, name);
  if (value.equals(getOption(to, level, name))) return;
  // The kernel doubles the size that it is given for a buffer.
  setOption(to, level, name, label.endsWith('BUF') ? ints(value.readInt32LE(0) / 2) : value);
}

export function nameOf(descriptor: number): string {
  return readlinkSync(`/proc/self/fd/${descriptor}`);
}

function descriptorsOf(task: number): string[] {
  const unlessGone = (read: () => string[]): string[] => {
    try {
      return read();
    } catch {
      return [];
    }
  };
  return unlessGone(() => readdirSync(`/proc/${task}/fd`)).flatMap((descriptor) =>
    unlessGone(() => [readlinkSync(`/proc/${task}/fd/${descriptor}`)]),
  );
}
