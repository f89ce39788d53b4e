import { messageOf } from './errors.js';
import type { Log } from './log.js';

/** Subscribers to a change. One that throws stops neither the others nor the reload. */
export class Listeners {
  readonly #listeners = new Set<() => void>();
  readonly #log: Log;

  constructor(log: Log) {
    this.#log = log;
  }

  add(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  notify(): void {
    for (const listener of this.#listeners) {
      try {
        listener();
      } catch (error) {
        this.#log({ level: 'error', message: `A change could not be applied: ${messageOf(error)}` });
      }
    }
  }
}
