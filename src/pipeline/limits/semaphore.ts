import { type Ticket, WaitQueue } from '../../core/wait-queue.js';

/** Lets `limit` calls run at once. Up to `capacity` more wait, in order of priority. */
export interface Semaphore {
  limit: number;
  /** Gives the function that releases the permit. */
  acquire(ticket: Ticket, capacity: number): Promise<() => void> | (() => void);
}

export class LocalSemaphore implements Semaphore {
  limit: number;
  readonly #queue: WaitQueue<() => void>;
  #running = 0;

  constructor(skillId: string, limit: number) {
    this.#queue = new WaitQueue(skillId);
    this.limit = limit;
  }

  acquire(ticket: Ticket, capacity: number): Promise<() => void> | (() => void) {
    if (this.#running >= this.limit || this.#queue.size > 0) return this.#queue.wait(ticket, capacity);
    this.#running++;
    return this.#release;
  }

  readonly #release = (): void => {
    this.#running--;
    while (this.#running < this.limit && this.#queue.grant(this.#release)) this.#running++;
  };
}
