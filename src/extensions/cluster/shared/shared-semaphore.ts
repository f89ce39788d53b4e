import { asSkillError } from '../../../core/errors.js';
import type { Skill } from '../../../core/skill.js';
import { type Ticket, WaitQueue } from '../../../core/wait-queue.js';
import type { Semaphore } from '../../../pipeline/limits/semaphore.js';
import type { Permits } from './cluster-state.js';

/** A dead node's permit expires without a notice, so waiting nodes also poll. */
const POLL_MS = 250;

/** One limit over all nodes. Calls wait on their own node, which asks for a permit for the first of them. */
export class SharedSemaphore implements Semaphore {
  limit: number;
  readonly #name: string;
  readonly #permits: Permits;
  readonly #queue: WaitQueue<() => void>;
  #serving = false;

  constructor({ id, version }: Skill, limit: number, permits: Permits) {
    this.limit = limit;
    this.#name = `${id}@${version}`;
    this.#permits = permits;
    this.#queue = new WaitQueue(id);
  }

  async acquire(ticket: Ticket, capacity: number): Promise<() => void> {
    const release = this.#queue.size === 0 ? await this.#permits.take(this.#name, this.limit) : undefined;
    if (release) return release;
    const turn = this.#queue.wait(ticket, capacity);
    if (!this.#serving) void this.#serveQueue();
    return turn;
  }

  async #serveQueue(): Promise<void> {
    this.#serving = true;
    let wake = (): void => {};
    const stopListening = this.#permits.onReturn(this.#name, () => wake());
    const timer = setInterval(() => wake(), POLL_MS).unref();
    try {
      while (this.#queue.size > 0) {
        // Made first, so that a return during the request is not missed.
        const woken = new Promise<void>((resolve) => (wake = resolve));
        const release = await this.#permits.take(this.#name, this.limit);
        if (!release) await woken;
        else if (!this.#queue.grant(release)) release();
      }
    } catch (error) {
      this.#queue.rejectAll(asSkillError(error));
    } finally {
      clearInterval(timer);
      stopListening();
      this.#serving = false;
    }
  }
}
