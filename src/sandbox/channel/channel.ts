import type { Duplex } from 'node:stream';
import type { Owner } from '../../core/caller.js';
import { messageOf, SkillError } from '../../core/errors.js';
import { isObject, type Json } from '../../core/json.js';
import type { Release } from '../../core/large-values/byte-budget.js';
import { maxValuesIn } from '../../schema/parse-json.js';
import { ChannelViolation, FrameDecoder } from './frame-decoder.js';
import { LargeFrame } from './large-frame.js';
import { divertWriteErrors } from './write-errors.js';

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
  /** Whose room a large frame takes. */
  ownerOf(replyId: number | undefined): Owner;
  /** The guest was not heard for this long, because the host had no room. */
  onWaited(ms: number): void;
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
  /** A large frame that is being parsed, and what came after it. Nothing more is read meanwhile. */
  #deferred: { frame: LargeFrame; rest: Buffer } | undefined;
  #resumed: Promise<void> | undefined;
  /** The room of the frame that is being dispatched. */
  #room: Release | undefined;

  constructor(stream: Duplex, listener: ChannelListener) {
    this.#stream = stream;
    this.#listener = listener;
    stream.on('data', (chunk: Buffer) => this.#receive(chunk));
    for (const event of ['end', 'close']) stream.on(event, () => this.#readDeferred());
    // A call runs elsewhere if the guest's last messages show that it never began, so none of those may be lost.
    divertWriteErrors(stream, (error) => this.#noteError(error));
    stream.on('error', (error) => {
      this.#noteError(error);
      for (let chunk; (chunk = stream.read() as Buffer | null); ) this.#receive(chunk);
      this.#readDeferred();
    });
  }

  /** A request that the guest, now gone, cannot have read to its end. */
  get unreadRequest(): number | undefined {
    return this.#leftUnread ? this.#lastWritten : undefined;
  }

  /** While the guest's words are put off, resolves when they are read again. */
  get resumed(): Promise<void> | undefined {
    return this.#deferred && this.#resumed;
  }

  /** For a listener that keeps the value of the frame that it is being given. It must release the room. */
  keepRoom(): Release | undefined {
    const room = this.#room;
    this.#room = undefined;
    return room;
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

  #noteError({ code }: NodeJS.ErrnoException): void {
    // This is how the kernel says that the peer went away without reading everything.
    if (code === 'EPIPE' || code === 'ECONNRESET') this.#leftUnread = true;
  }

  #receive(chunk: Buffer): void {
    // Node resumes the pipes of a child that has exited, so a chunk can come in spite of the pause.
    this.#readDeferred();
    const large = this.#violated ? undefined : this.#decoder.takeLargeFrame(chunk);
    if (!large) return this.#unlessViolated(() => this.#decoder.push(chunk));
    const frame = new LargeFrame(large.frame, maxValuesIn(this.#decoder.maxBytes));
    this.#deferred = { frame, rest: large.rest };
    this.#stream.pause();
    this.#resumed = this.#readInTurns(frame);
  }

  async #readInTurns(frame: LargeFrame): Promise<void> {
    const isDue = (): boolean => this.#deferred?.frame === frame;
    try {
      const { value, release, waitedMs } = await frame.parse(this.#listener.ownerOf(frame.replyId));
      this.#room = release;
      this.#listener.onWaited(waitedMs);
      if (isDue()) this.#readDeferred(() => value);
    } catch (error) {
      if (isDue())
        this.#readDeferred(() => {
          throw error;
        });
    }
    this.keepRoom()?.();
    if (!this.#deferred) this.#stream.resume();
  }

  #readDeferred(valueOf = (frame: LargeFrame): unknown => frame.parseNow()): void {
    if (!this.#deferred) return;
    const { frame, rest } = this.#deferred;
    this.#deferred = undefined;
    this.#unlessViolated(() => {
      this.#dispatch(valueOf(frame) as Fields, frame.bytes.length);
      this.keepRoom()?.();
      this.#decoder.push(rest);
    });
  }

  #unlessViolated(read: () => void): void {
    if (this.#violated) return;
    try {
      read();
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
