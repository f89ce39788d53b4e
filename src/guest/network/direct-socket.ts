import { writeSync } from 'node:fs';
import { Socket, type SocketConstructorOpts } from 'node:net';
import type { TcpHandle } from './handover.js';
import type { HostLink } from './host-link.js';

const READ_BYTES = 256 * 1024;

/** All sockets read into it, since each piece is copied before the next is read. */
let buffer: Buffer | undefined;

/** A socket that the host has handed over. It tells the host what that would have seen, had it carried the bytes. */
export class DirectSocket {
  readonly #id: number;
  readonly #host: HostLink;
  readonly #handle: TcpHandle;
  readonly #socket: Socket;
  #awaitsReply = false;

  /** It starts paused. `onData` must copy what it is given. */
  constructor(id: number, handle: TcpHandle, host: HostLink, onData: (data: Buffer) => void) {
    this.#id = id;
    this.#host = host;
    this.#handle = handle;
    const into = (buffer ??= Buffer.allocUnsafeSlow(READ_BYTES));
    const callback = (length: number): void => {
      if (this.#awaitsReply) host.notifySoon('net.heard', { id });
      this.#awaitsReply = false;
      onData(into.subarray(0, length));
    };
    const options = { handle, allowHalfOpen: true, pauseOnCreate: true, onread: { buffer: into, callback } };
    // Only the host knows whether it cut the connection, so the skill hears of an end through the host.
    this.#socket = new Socket(options as SocketConstructorOpts)
      .on('end', () => host.notify('net.ended', { id }))
      .on('error', ({ code }: NodeJS.ErrnoException) => host.notify('net.ended', { id, code: code ?? 'ECONNABORTED' }));
  }

  /** Not by the stream's `resume`, which would start reading in a later tick even if `pause` had come between. */
  setReading(reading: boolean): void {
    if (reading) this.#handle.readStart();
    else this.#handle.readStop();
  }

  /** True if the kernel took it all at once, as it does a small request. Otherwise `done` follows, unless the write fails. */
  write(data: Buffer, call: number | undefined, done: () => void): boolean {
    this.#awaitsReply = true;
    this.#host.notifySoon('net.sent', { id: this.#id, call });
    if (this.#socket.destroyed) return false;
    let written = 0;
    try {
      written = writeSync(this.#handle.fd, data);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') this.#socket.destroy(error as Error);
    }
    if (written < data.length) this.#socket.write(data.subarray(written), (error) => error ?? done());
    return written === data.length;
  }

  close(): void {
    this.#socket.destroy();
  }
}
