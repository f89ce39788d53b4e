import type { Cancellation } from '../../../core/cancellation.js';
import { cancelled, type SkillError } from '../../../core/errors.js';

/** Gives a request its signal, which fires at a cancellation or when its time is up. */
export class Deadline {
  readonly #controller = new AbortController();
  readonly #cancellation: Cancellation | undefined;
  readonly #cancel = (): void => this.#controller.abort(cancelled());
  readonly #timer: NodeJS.Timeout;
  #pauses = 0;

  constructor(ms: number, timedOut: () => SkillError, cancellation?: Cancellation) {
    this.#cancellation = cancellation;
    this.#timer = setTimeout(() => this.#pauses === 0 && this.#controller.abort(timedOut()), ms);
    if (cancellation?.reason) this.#cancel();
    else cancellation?.on(this.#cancel);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** A person's time is not the server's, which gets its whole time again once they have answered. */
  async pausedFor<Value>(work: Promise<Value>): Promise<Value> {
    this.#pauses++;
    try {
      return await work;
    } finally {
      this.#pauses--;
      this.#timer.refresh();
    }
  }

  end(): void {
    clearTimeout(this.#timer);
    this.#cancellation?.off(this.#cancel);
  }
}
