import type { Socket } from 'node:net';
import type { Handover, HeldSocket } from '../../egress/handover.js';
import { ints, syscall } from '../launcher/kernel.js';
import { close, sendDescriptors } from '../programs/descriptors.js';
import { LEVEL } from '../programs/socket-constants.js';

const F_DUPFD_CLOEXEC = 1030;
const FIONREAD = 0x541b;
const MSG_DONTWAIT = 0x40;
const SHUT_WR = 1;
const SHUT_RDWR = 2;
const SO_SNDBUF = 7;
const TCP_INFO = 11;
/** Offsets in the kernel's `struct tcp_info`. */
const INFO = { resends: 2, msSinceSent: 44, msSinceReceived: 52, msSinceAck: 56, roundTripMicroseconds: 68, size: 72 };
/** Room for a few dozen sockets that the guest has yet to take. The kernel counts those against the host's user. */
const QUEUE_BYTES = 16 * 1024;
const ANSWER_MS = 20;

/** `pipe` is the host's end of the guest's descriptor 4. */
export function openHandover(pipe: Socket): Handover {
  return {
    give(socket) {
      const [to, descriptor] = [descriptorOf(pipe), descriptorOf(socket)];
      if (to === undefined || descriptor === undefined || socket.bytesRead > 0) return undefined;
      let copy: number | undefined;
      try {
        copy = syscall('fcntl', descriptor, F_DUPFD_CLOEXEC, 0);
        syscall('setsockopt', to, LEVEL.SOCKET, SO_SNDBUF, ints(QUEUE_BYTES), 4);
        sendDescriptors(to, [copy], MSG_DONTWAIT);
      } catch {
        // The queue is full, or the host has no descriptor left.
        if (copy !== undefined) close(copy);
        return undefined;
      }
      socket.destroy();
      return new SocketCopy(copy);
    },
  };
}

/** The guest can make the socket a blocking one, so the host must never read or write it. */
class SocketCopy implements HeldSocket {
  #descriptor: number | undefined;
  #seemedSilent = false;

  constructor(descriptor: number) {
    this.#descriptor = descriptor;
  }

  msUntilSilent(timeoutMs: number): number {
    if (this.#descriptor === undefined) return 0;
    const [unread, info] = [ints(0), Buffer.alloc(INFO.size)];
    syscall('ioctl', this.#descriptor, FIONREAD, unread);
    syscall('getsockopt', this.#descriptor, LEVEL.TCP, TCP_INFO, info, ints(INFO.size));
    // The kernel also counts as sent what it repeats to a far side that no longer answers.
    const msSinceSent = info.readUInt32LE(info.readUInt8(INFO.resends) > 0 ? INFO.msSinceAck : INFO.msSinceSent);
    const silentMs = Math.min(msSinceSent, info.readUInt32LE(INFO.msSinceReceived));
    // Silence is the far side's fault only if the guest has read all that came.
    const leftMs = unread.readInt32LE() > 0 ? timeoutMs : Math.max(0, timeoutMs - silentMs);
    this.#seemedSilent = leftMs === 0 && !this.#seemedSilent;
    // The guest may only just have made room for more, which takes a round trip to come.
    return this.#seemedSilent ? ANSWER_MS + (2 * info.readUInt32LE(INFO.roundTripMicroseconds)) / 1000 : leftMs;
  }

  end(): void {
    this.#shutDown(SHUT_WR);
  }

  close(): void {
    this.#shutDown(SHUT_RDWR);
    if (this.#descriptor !== undefined) close(this.#descriptor);
    this.#descriptor = undefined;
  }

  #shutDown(how: number): void {
    try {
      if (this.#descriptor !== undefined) syscall('shutdown', this.#descriptor, how);
    } catch {
      // The connection has ended already.
    }
  }
}

function descriptorOf(socket: Socket): number | undefined {
  return (socket as Socket & { _handle: { fd: number } | null })._handle?.fd;
}
