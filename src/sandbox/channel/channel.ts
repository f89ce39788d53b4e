import type { Duplex } from 'node:stream';
import { messageOf, SkillError } from '../../core/errors.js';
import { isObject, type Json } from '../../core/json.js';
import { firstTurn } from '../../core/large-values/turns.js';
import { ChannelViolation, FrameDecoder } from './frame-decoder.js';

/** Enough for the largest cache value, however it is escaped. */
export const MIN_FRAME_BYTES = 4 * 1024 * 1024;
/** A request stays open until its answer has left, so a guest that never reads cannot fill the host's memory. */
const MAX_OPEN_REQUESTS = 64;

export type Fields = Record<string, unknown>;

/**
 * An error thrown by these is a protocol violation, but a rejection of `onRequest` is sent to the guest as its answer.
 */
export interface ChannelListener {
  onNotification(method: string, params: Fields, bytes: number): void;
  onRequest(method: string, params: Fields): Promise<Json>;
  onReply(id: number, result: unknown, error: Fields | undefined, bytes: number): void;
  onViolation(violation: ChannelViolation): void;
}

/** The host's end of JSON-RPC with one guest. */
export class Channel {
  readonly #stream: Duplex;
  readonly #listener: ChannelListener;
  readonly #decoder = new FrameDecoder(MIN_FRAME_BYTES, (frame, bytes) => this.#dispatch(frame, bytes));
  #lastId = 0;
  /** The last message written, if it is a request. */
  #lastWritten: number | undefined;
  #leftUnread = false;
  #unsent = '';
  #openRequests = 0;
  #maxOpenRequests = MAX_OPEN_REQUESTS;
  #violated = false;
  /** The end of a large frame, which waits for its turn to be parsed. */
  #deferred: Buffer | undefined;

  constructor(stream: Duplex, listener: ChannelListener) {
    this.#stream = stream;
    this.#listener = listener;
    stream.on('data', (chunk: Buffer) => this.#receive(chunk));
    for (const event of ['end', 'error', 'close']) stream.on(event, () => this.#readDeferred());
    stream.on('error', ({ code }: NodeJS.ErrnoException) => {
      // This is how the kernel says that the peer went away without reading everything.
      if (code === 'EPIPE' || code === 'ECONNRESET') this.#leftUnread = true;
    });
  }

  /** A request that the guest, now gone, cannot have read to its end. */
  get unreadRequest(): number | undefined {
    return this.#leftUnread ? this.#lastWritten : undefined;
  }

  allowFrames(maxBytes: number): void {
    this.#decoder.maxBytes = maxBytes;
  }

  allowMoreRequests(count: number): void {
    this.#maxOpenRequests = MAX_OPEN_REQUESTS + count;
  }

  /** Returns the request's id. With `more`, it leaves together with the others of this turn of the event loop. */
  request(method: string, paramsJson: string, more = false): number {
    const id = ++this.#lastId;
    this.#write(`{"jsonrpc":"2.0","id":${id},"method":"${method}","params":${paramsJson}}\n`, more);
    this.#lastWritten = id;
    return id;
  }

  notify(method: string, params: unknown): void {
    this.#write(`${JSON.stringify({ jsonrpc: '2.0', method, params })}\n`, false);
  }

  #write(frame: string, more: boolean, onSent?: () => void): void {
    this.#lastWritten = undefined;
    if (more && this.#unsent === '') setImmediate(() => this.#flush());
    this.#unsent += frame;
    if (!more || this.#unsent.length > MIN_FRAME_BYTES) this.#flush(onSent);
  }

  #flush(onSent?: () => void): void {
    if (this.#unsent === '') return;
    if (this.#stream.writable) this.#stream.write(this.#unsent, onSent);
    else this.#leftUnread = true;
    this.#unsent = '';
  }

  #receive(chunk: Buffer): void {
    // Node resumes the pipes of a child that has exited, so a chunk can come in spite of the pause.
    this.#readDeferred();
    if (!this.#decoder.endsLargeFrame(chunk)) return this.#read(chunk);
    this.#deferred = chunk;
    this.#stream.pause();
    void firstTurn().then(() => {
      this.#readDeferred();
      this.#stream.resume();
    });
  }

  #readDeferred(): void {
    const chunk = this.#deferred;
    this.#deferred = undefined;
    if (chunk) this.#read(chunk);
  }

  #read(chunk: Buffer): void {
    if (this.#violated) return;
    try {
      this.#decoder.push(chunk);
    } catch (error) {
      this.#violated = true;
      this.#listener.onViolation(error instanceof ChannelViolation ? error : new ChannelViolation(messageOf(error)));
    }
  }

  #dispatch(frame: Fields, bytes: number): void {
    const { jsonrpc, id, method, params, result, error } = frame;
    if (jsonrpc !== '2.0') throw new ChannelViolation('it is not JSON-RPC');
    if (typeof method === 'string' && id === undefined && (isObject(params) || method.startsWith('net.'))) {
      this.#listener.onNotification(method, params as Fields, bytes);
    } else if (typeof id !== 'number') {
      throw new ChannelViolation('a message has no id');
    } else if (typeof method === 'string' && isObject(params)) {
      this.#serve(id, method, params);
    } else if (result !== undefined || isObject(error)) {
      this.#listener.onReply(id, result, isObject(error) ? error : undefined, bytes);
    } else {
      throw new ChannelViolation('a message is neither request nor reply');
    }
  }

  #serve(id: number, method: string, params: Fields): void {
    if (++this.#openRequests > this.#maxOpenRequests) {
      throw new ChannelViolation(`over ${this.#maxOpenRequests} requests at once`, { tooLarge: true });
    }
    const answer = (body: object): void =>
      this.#write(`${JSON.stringify({ jsonrpc: '2.0', id, ...body })}\n`, false, () => this.#openRequests--);
    this.#listener.onRequest(method, params).then(
      (result) => answer({ result }),
      (error: unknown) => answer({ error: { code: -32000, message: messageOf(error), data: factsOf(error) } }),
    );
  }
}

/** What the guest puts on the error that it throws. A bad request is the code's mistake, never its caller's. */
function factsOf(error: unknown): object | undefined {
  if (!(error instanceof SkillError)) return undefined;
  return { retryable: error.retryable, ...(error.code !== 'INVALID_INPUT' && { code: error.code }) };
}
