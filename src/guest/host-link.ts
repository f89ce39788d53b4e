import { writeSync } from 'node:fs';
import { Socket, type SocketConstructorOpts } from 'node:net';
import { StringDecoder } from 'node:string_decoder';
import type { GuestNotifications, GuestRequests, Thrown } from '../core/messages.js';
import { Semaphore } from './semaphore.js';

const CHANNEL_FD = 3;
/** Well below the number of open requests that the host treats as a flood. */
const MAX_OPEN_REQUESTS = 32;
const FULL_CHANNEL_PAUSE_MS = 0.1;
const SOON_MS = 20;
/** A larger or older batch of replies would only keep the host idle. */
const BATCH = { characters: 16 * 1024, ms: 0.25 };

interface Message {
  id?: number;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { message: string; data?: object };
}

export type Receive = (method: string, params: unknown, id: number) => void;

/**
 * The guest's end of the channel. Writes block, so what was said before an endless loop or an exit still arrives,
 * and a skill that prints faster than the host reads is slowed instead of filling its memory.
 */
export class HostLink {
  frameBytes = Infinity;
  readonly #receive: Receive;
  readonly #open = new Map<number, (reply: Message) => void>();
  readonly #semaphore = new Semaphore(MAX_OPEN_REQUESTS);
  readonly #sleeper = new Int32Array(new SharedArrayBuffer(4));
  #lastId = 0;
  #partial = '';
  #unsent = '';
  #batchedAt = 0;
  #unhurried = '';
  #flushesSoon = false;

  constructor(receive: Receive) {
    this.#receive = receive;
    const buffer = Buffer.allocUnsafeSlow(256 * 1024);
    const decoder = new StringDecoder();
    const callback = (length: number): void => this.#read(decoder.write(buffer.subarray(0, length)));
    const options = { fd: CHANNEL_FD, readable: true, writable: false, onread: { buffer, callback } };
    const leave = (): never => process.exit(0);
    new Socket(options as SocketConstructorOpts).on('end', leave).on('error', leave);
  }

  notify<Method extends keyof GuestNotifications>(method: Method, params: GuestNotifications[Method]): void {
    this.send(method, params);
  }

  send(method: string, params: unknown): void {
    this.#write(JSON.stringify({ jsonrpc: '2.0', method, params }));
  }

  /** Leaves ahead of the next message, or after a moment, which saves a write and a wake of the host. */
  sendSoon(method: string, params: unknown): void {
    this.#unhurried += `${JSON.stringify({ jsonrpc: '2.0', method, params })}\n`;
    if (this.#flushesSoon) return;
    this.#flushesSoon = true;
    setTimeout(() => {
      this.#flushesSoon = false;
      this.#flush();
    }, SOON_MS);
  }

  /** For requests that the host answers quickly. Only a few are open at once, and the others queue here. */
  request<Method extends keyof GuestRequests>(
    method: Method,
    params: GuestRequests[Method]['params'],
  ): Promise<GuestRequests[Method]['result']> {
    return this.#semaphore.run(() => this.requestNow(method, params));
  }

  /** Sends without queueing, so the caller must limit its own open requests. */
  async requestNow<Method extends keyof GuestRequests>(
    method: Method,
    params: GuestRequests[Method]['params'],
  ): Promise<GuestRequests[Method]['result']> {
    const id = ++this.#lastId;
    const frame = JSON.stringify({ jsonrpc: '2.0', id, method, params });
    if (Buffer.byteLength(frame) > this.frameBytes) throw new RangeError(`The value is too large for ${method}.`);
    const { error, result } = await new Promise<Message>((settle) => {
      this.#open.set(id, settle);
      this.#write(frame);
    });
    if (error) throw Object.assign(new Error(error.message), error.data);
    return result as GuestRequests[Method]['result'];
  }

  /** With `more`, the reply is batched with the others of this tick. */
  reply(id: number, resultJson: string, more = false): void {
    const frame = `{"jsonrpc":"2.0","id":${id},"result":${resultJson}}`;
    if (!more || frame.length > BATCH.characters) return this.#write(frame);
    const now = performance.now();
    if (this.#unsent === '') {
      this.#batchedAt = now;
      process.nextTick(() => this.#flush());
    } else if (now - this.#batchedAt > BATCH.ms) return this.#write(frame);
    this.#unsent += `${frame}\n`;
  }

  fail(id: number, data: Thrown): void {
    this.#write(JSON.stringify({ jsonrpc: '2.0', id, error: { code: -32000, message: data.kind, data } }));
  }

  #read(text: string): void {
    let start = 0;
    for (let end = text.indexOf('\n'); end !== -1; end = text.indexOf('\n', start)) {
      const message = JSON.parse(this.#partial + text.slice(start, end)) as Message;
      this.#partial = '';
      start = end + 1;
      if (message.method === undefined) this.#settle(message);
      else this.#receive(message.method, message.params, message.id ?? 0);
    }
    this.#partial += text.slice(start);
  }

  #settle(reply: Message): void {
    const id = reply.id ?? 0;
    this.#open.get(id)?.(reply);
    this.#open.delete(id);
  }

  #write(frame: string): void {
    this.#unsent += `${frame}\n`;
    this.#flush();
  }

  #flush(): void {
    const bytes = Buffer.from(this.#unhurried + this.#unsent);
    this.#unsent = this.#unhurried = '';
    for (let offset = 0; offset < bytes.length; ) {
      try {
        offset += writeSync(CHANNEL_FD, bytes, offset);
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') process.exit(1);
        Atomics.wait(this.#sleeper, 0, 0, FULL_CHANNEL_PAUSE_MS);
      }
    }
  }
}
