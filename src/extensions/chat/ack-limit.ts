import type { Acknowledgement } from './acknowledgement.js';

const MAX_WAITING = 16;
const BURST_MS = 1000;

/**
 * Limits how many acknowledgements wait for a result that could also be posted later. At the limit, all are sent
 * without their result, and for a second no new one waits.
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
