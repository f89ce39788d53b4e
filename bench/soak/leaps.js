/**
 * Keeps the leaps of the server's clock apart from the acts that one would spoil. For the server a leap takes days: an
 * upload that it interrupts has stalled for too long, and a few leaps outlast a file, a workspace or a session's secret.
 */
export class Leaps {
  #open = new Set();
  #leaping;

  /** Wraps an act, so that no leap falls within it. */
  between(act) {
    return async (...given) => {
      while (this.#leaping) await this.#leaping;
      const acting = act(...given);
      this.#open.add(acting);
      return acting.finally(() => this.#open.delete(acting));
    };
  }

  /** Runs `leap` once the open acts have ended. New ones wait meanwhile. */
  run(leap) {
    const done = Promise.allSettled(this.#open).then(leap);
    this.#leaping = Promise.allSettled([done]).then(() => (this.#leaping = undefined));
    return done;
  }
}
