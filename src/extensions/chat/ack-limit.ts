import type { Acknowledgement } from './acknowledgement.js';

const MAX_WAITING = 16;
const BURST_MS = 1000;

/**
 * The acknowledgements that wait for a result which could also follow later. When many wait at once, no quick result is
 * coming: they all leave, and for a moment none waits.
 */
export class AckLimit {
  readonly #waiting = new Set<Acknowledgement>();
  #burstEndsAt = 0;

  get burstLeftMs(): number {
    return Math.max(0, this.#burstEndsAt - performance.now());
  }

  join(ack: Acknowledgement): void {
    this.#waiting.add(ack);
    void ack.message.then(() => this.#waiting.delete(ack));
    if (this.#waiting.size < MAX_WAITING) return;
    this.#burstEndsAt = performance.now() + BURST_MS;
    for (const each of this.#waiting) each.stopWaiting();
  }
}
