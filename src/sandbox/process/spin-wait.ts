import { availableParallelism } from 'node:os';

const SPIN_MS = 0.25;
/** On one core, spinning would only keep the guest from running. */
const HAS_SPARE_CORE = availableParallelism() > 1;

/**
 * Waking a core that went to sleep takes about as long as a quick skill's whole call. So while a process answers
 * quickly, the host keeps its event loop turning for a moment after it sends a lone call.
 */
export class SpinWait {
  #sentAt = 0;
  #waiting = false;
  #quick = false;

  begin(now: number): void {
    this.#sentAt = now;
    this.#waiting = true;
    if (this.#quick && HAS_SPARE_CORE) setImmediate(this.#turn);
  }

  end(now: number): void {
    this.#quick = now - this.#sentAt < SPIN_MS;
    this.#waiting = false;
  }

  readonly #turn = (): void => {
    if (this.#waiting && performance.now() - this.#sentAt < SPIN_MS) setImmediate(this.#turn);
  };
}
