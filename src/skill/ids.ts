import { randomBytes } from 'node:crypto';

const TRACEPARENT = /^[\da-f]{2}-(?!0{32})([\da-f]{32})-[\da-f]{16}-[\da-f]{2}/;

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
  traceId(traceparent: unknown): string {
    return (typeof traceparent === 'string' && TRACEPARENT.exec(traceparent)?.[1]) || this.#hex(32);
  }

  #hex(length: number): string {
    if (this.#used + length > this.#random.length) {
      this.#random = randomBytes(2048).toString('hex');
      this.#used = 0;
    }
    return this.#random.slice(this.#used, (this.#used += length));
  }
}

/** Sorts before the id of every call made at `ms` or later. */
export function firstIdAt(ms: number): string {
  return Math.max(0, Math.floor(ms)).toString(16).padStart(12, '0');
}
