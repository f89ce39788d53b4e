import { availableParallelism } from 'node:os';
import { setTimeout as delay } from 'node:timers/promises';

const LANES = Math.min(availableParallelism(), 8);
/** With those that have outlasted their turn. */
const MAX_RUNNING = LANES * 4;
const TURN_MS = 2000;

export interface Reading {
  done: Promise<void>;
  /** Starts it now, for a call that waits. */
  hurry(): void;
}

/** Runs a few readings at once. A slow one goes on by itself, and gives its lane to the next. */
export class ReadingQueue {
  readonly #waiting = new Set<() => void>();
  #inLanes = 0;
  #running = 0;

  /** `work` must not reject. */
  add(work: () => Promise<void>): Reading {
    let start: () => void;
    const done = new Promise<void>((resolve) => (start = () => resolve(this.#run(work))));
    const hurry = (): void => {
      if (this.#waiting.delete(hurry)) start();
    };
    this.#waiting.add(hurry);
    queueMicrotask(() => this.#fill());
    return { done, hurry };
  }

  async #run(work: () => Promise<void>): Promise<void> {
    this.#running++;
    this.#inLanes++;
    const working = work();
    await Promise.race([working, delay(TURN_MS, undefined, { ref: false })]);
    this.#inLanes--;
    this.#fill();
    await working;
    this.#running--;
    this.#fill();
  }

  #fill(): void {
    for (const start of this.#waiting) {
      if (this.#inLanes >= LANES || this.#running >= MAX_RUNNING) return;
      start();
    }
  }
}
