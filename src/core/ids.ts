import { randomBytes } from 'node:crypto';

/** A later version of the format may add fields. */
const TRACEPARENT = /^(?!ff)[\da-f]{2}-(?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2}(?:$|(?<!^00.{53})-)/;
const TRACEPARENT_CHARS = 55;

/** Makes the ids of calls and traces. Call ids sort by time, which keeps writes to the call log cheap. */
export class IdSource {
  #random = '';
  #used = 0;
  #ms = 0;
  #prefix = '';
  #sequence = 0;

  callId(now: number): string {
    if (now !== this.#ms) {
      this.#ms = now;
      this.#prefix = firstIdAt(now);
      this.#sequence = 0x1000;
    }
    return this.#prefix + (this.#sequence++).toString(16) + this.#hex(16);
  }

  /** Continues the trace that a valid W3C `traceparent` names, or starts one. */
  traceId(traceparent: string | undefined): string {
    return traceparent === undefined ? this.#hex(32) : traceIdOf(traceparent);
  }

  spanId(): string {
    return this.#hex(16);
  }

  #hex(length: number): string {
    if (this.#used + length > this.#random.length) {
      this.#random = randomBytes(2048).toString('hex');
      this.#used = 0;
    }
    return this.#random.slice(this.#used, (this.#used += length));
  }
}

/** The W3C `traceparent` in what a client sent. One that is malformed is ignored, as the standard asks. */
export function validTraceparent(sent: unknown): string | undefined {
  const text = typeof sent === 'string' ? sent.trim() : '';
  return text && TRACEPARENT.test(text) ? text.slice(0, TRACEPARENT_CHARS) : undefined;
}

export function traceIdOf(traceparent: string): string {
  return traceparent.slice(3, 35);
}

/** Sorts before the id of every call made at `ms` or later. */
export function firstIdAt(ms: number): string {
  return Math.max(0, Math.floor(ms)).toString(16).padStart(12, '0');
}
