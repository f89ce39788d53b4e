import { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { CHUNK_BYTES, type HostNetworkMessages, type Notify, WINDOW_CHUNKS } from '../core/network-messages.js';
import type { Handover, HeldSocket } from './handover.js';
import { describeFailure, NetworkError } from './network-error.js';

/** `sent`: a call wrote to a connection. `cut`: the connection then ended, failed or fell silent, with no reply. */
export type RequestEvent = 'sent' | 'cut';

export interface ConnectionOptions {
  id: number;
  /** Host and port, for messages. */
  target: string;
  timeoutMs: number;
  call: number | undefined;
  notify: Notify<HostNetworkMessages>;
  isLive(call: number | undefined): boolean;
  onRequest(event: RequestEvent, call: number | undefined): void;
  onGone(): void;
}

/** A socket, or what a mock network gives in its place. */
interface Opened {
  socket: Duplex;
  address: string | undefined;
  /** Set if the guest may have the socket itself. */
  handover?: Handover | undefined;
}

/** The host's end of one connection, which it carries or has handed over. Methods throw when the guest breaks the protocol. */
export class Connection {
  readonly #options: ConnectionOptions;
  readonly #dialing = new AbortController();
  #timer: NodeJS.Timeout | undefined;
  #socket: Duplex | undefined;
  /** In place of `#socket`, once that is handed over. */
  #held: HeldSocket | undefined;
  #heldTimer: NodeJS.Timeout | undefined;
  /** The call that used the connection last. */
  #call: number | undefined;
  #unacknowledged = 0;
  #unwritten = 0;
  #awaitsReply = false;
  #guestEnded = false;
  #guestLeft = false;
  #recheck: NodeJS.Immediate | undefined;

  constructor(options: ConnectionOptions) {
    this.#options = options;
    this.#call = options.call;
  }

  /** The time to connect counts from `onDialing`, so that loading the host's own modules is no part of it. */
  async open(dial: (signal: AbortSignal, onDialing: () => void) => Promise<Opened>): Promise<void> {
    const { id, notify } = this.#options;
    const dialed = await dial(this.#dialing.signal, () => this.#startTimer()).catch((error: unknown) =>
      this.#fail(error, 'connect'),
    );
    if (!dialed) return;
    const { socket, address, handover } = dialed;
    if (this.#dialing.signal.aborted) return void socket.destroy();
    if (socket instanceof Socket) {
      socket.unref().setNoDelay(true).setKeepAlive(true, 30_000);
      this.#held = handover?.give(socket);
    }
    this.#noteTraffic();
    if (this.#held) return notify('net.connected', { id, address, direct: true });
    this.#socket = socket;
    notify('net.connected', { id, address });
    socket.on('error', (error) => this.#fail(error, 'read'));
    socket.on('end', () => this.#onFarEnd());
    socket.on('data', (data: Buffer) => this.#forward(socket, data));
  }

  write(data: Buffer, call: number | undefined): void {
    const socket = this.#writable();
    if (++this.#unwritten > WINDOW_CHUNKS) throw new Error('net.data went past the window.');
    this.#onSent(call);
    socket.write(data, (error) => {
      this.#unwritten--;
      if (error || socket.destroyed) return;
      this.#noteTraffic();
      this.#options.notify('net.ack', { id: this.#options.id });
    });
  }

  acknowledge(): void {
    if (--this.#unacknowledged < 0) throw new Error('net.ack came for data that was not sent.');
    this.#noteTraffic();
    this.#socket?.resume();
  }

  noteSent(call: number | undefined): void {
    this.#assertHeld();
    this.#onSent(call);
  }

  noteHeard(): void {
    this.#assertHeld();
    this.#awaitsReply = false;
  }

  noteEnded(code: string | undefined): void {
    this.#assertHeld();
    if (code === undefined) this.#onFarEnd();
    else this.#fail({ code }, 'read');
  }

  end(): void {
    if (this.#held) this.#held.end();
    else this.#writable().end();
    this.#guestEnded = true;
    this.#noteTraffic();
  }

  /** The guest is done. What it wrote still goes out, as it would from a socket of its own. */
  leave(): void {
    if (this.#guestLeft) return;
    this.#guestLeft = true;
    if (!this.#socket || this.#socket.writableLength === 0) return this.destroy();
    this.#noteTraffic();
    this.#socket.once('close', () => this.destroy()).end(() => this.destroy());
  }

  destroy(): void {
    this.#guestLeft = true;
    clearTimeout(this.#timer);
    clearTimeout(this.#heldTimer);
    clearImmediate(this.#recheck);
    if (this.#held) this.#held.close();
    else if (this.#socket) this.#socket.destroy();
    else this.#dialing.abort();
    this.#options.onGone();
  }

  #writable(): Duplex {
    if (!this.#socket || this.#guestEnded || this.#guestLeft)
      throw new Error('The connection is not open for writing.');
    return this.#socket;
  }

  #assertHeld(): void {
    if (!this.#held) throw new Error('The connection was not handed over.');
  }

  #onSent(call: number | undefined): void {
    this.#call = call;
    this.#awaitsReply = true;
    this.#options.onRequest('sent', call);
    this.#noteTraffic();
  }

  #onFarEnd(): void {
    if (!this.#guestEnded) this.#noteCut();
    this.#options.notify('net.end', { id: this.#options.id });
  }

  #forward(socket: Duplex, data: Buffer): void {
    if (this.#guestLeft) return;
    this.#awaitsReply = false;
    this.#noteTraffic();
    if (++this.#unacknowledged >= WINDOW_CHUNKS) socket.pause();
    this.#options.notify('net.data', { id: this.#options.id, data: data.toString('base64', 0, CHUNK_BYTES) });
    if (data.length > CHUNK_BYTES) socket.unshift(data.subarray(CHUNK_BYTES));
  }

  #startTimer(): void {
    if (this.#guestLeft) return;
    this.#timer = this.#checkIn(this.#options.timeoutMs);
  }

  #checkIn(ms: number): NodeJS.Timeout {
    // After a stall of the host, timers fire before the traffic that came meanwhile is read.
    const recheck = (): void => void (this.#recheck = setImmediate(() => this.#onTimeout()));
    return setTimeout(recheck, ms).unref();
  }

  #noteTraffic(): void {
    clearTimeout(this.#heldTimer);
    clearImmediate(this.#recheck);
    this.#timer?.refresh();
  }

  #noteCut(): void {
    if (this.#awaitsReply && !this.#guestLeft) this.#options.onRequest('cut', this.#call);
  }

  #onTimeout(): void {
    const { target, timeoutMs } = this.#options;
    const timedOut = (what: string): NetworkError =>
      new NetworkError('ETIMEDOUT', `${target} ${what} ${timeoutMs} ms (network_policy.timeout_ms).`);
    if (this.#guestLeft) return this.destroy();
    if (!this.#socket && !this.#held) return this.#fail(timedOut('could not be reached within'), 'connect');
    // Only the kernel has seen all the traffic of a socket that was handed over.
    const leftMs = this.#held?.msUntilSilent(timeoutMs) ?? 0;
    if (leftMs > 0) return void (this.#heldTimer = this.#checkIn(leftMs));
    // Silence is the far side's fault only if the guest is ready to read and a call still waits. Traffic rearms the timer.
    if (this.#unacknowledged >= WINDOW_CHUNKS || !this.#options.isLive(this.#call)) return;
    this.#fail(timedOut('was silent for'), 'read', true);
  }

  #fail(cause: unknown, action: string, silent = false): void {
    const { id, target, notify } = this.#options;
    this.#noteCut();
    if (!this.#guestLeft) notify('net.closed', { id, error: describeFailure(cause, action, target), silent });
    this.destroy();
  }
}
