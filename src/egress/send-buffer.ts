import { randomUUID } from 'node:crypto';
import type { HostNetworkMessages, Notify } from '../core/network-messages.js';

/** About what the host's buffers spend on a message, beside its data. */
const MESSAGE_BYTES = 1024;
const PING_EVERY_BYTES = 4 * 1024 * 1024;
/** A little more than every connection's window together. */
const MAX_UNREAD_BYTES = 192 * 1024 * 1024;

/**
 * Bounds what waits in the host for a guest that sends but never reads. Windows alone do not: refusals have none, and
 * an acknowledgement can be sent blind. A ping's token can only be learnt by reading up to it.
 */
export class SendBuffer {
  readonly #notify: Notify<HostNetworkMessages>;
  readonly #pings: string[] = [];
  #bytesSincePing = 0;

  constructor(notify: Notify<HostNetworkMessages>) {
    this.#notify = notify;
  }

  onSent(params: object): void {
    this.#bytesSincePing += MESSAGE_BYTES + ('data' in params ? (params.data as string).length : 0);
    if (this.#bytesSincePing < PING_EVERY_BYTES) return;
    this.#bytesSincePing -= PING_EVERY_BYTES;
    const token = randomUUID();
    this.#pings.push(token);
    this.#notify('net.ping', { token });
  }

  onPong(token: unknown): void {
    if (token === undefined || token !== this.#pings.shift()) throw new Error('net.pong has no valid token.');
  }

  assertBounded(): void {
    if (this.#pings.length * PING_EVERY_BYTES > MAX_UNREAD_BYTES)
      throw new Error('Network replies are not being read.');
  }
}
