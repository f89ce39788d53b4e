import type { Call } from './call.js';
import { SkillError } from './errors.js';

export type Ticket = Pick<Call, 'priority' | 'waitUntil' | 'cancellation'>;

/** A point of priority is worth this much waiting, so that a low priority is delayed but never starved. */
export const MS_PER_PRIORITY_POINT = 100;

interface Waiter<Grant> {
  rank: number;
  since: number;
  resolve(grant: Grant): void;
  reject(error: SkillError): void;
}

/** Calls that wait for their turn at one skill: bounded, and ordered by priority and age. */
export class WaitQueue<Grant> {
  readonly #skill: string;
  readonly #waiters: Waiter<Grant>[] = [];

  constructor(skill: string) {
    this.#skill = skill;
  }

  get size(): number {
    return this.#waiters.length;
  }

  /** How long the call that is next in turn has waited. */
  get waitedMs(): number {
    const next = this.#waiters[0];
    return next ? performance.now() - next.since : 0;
  }

  /** Rejects with `OVERLOADED` or `CANCELLED`. In a full queue, the call that would be last gives way. */
  wait({ priority, waitUntil, cancellation }: Ticket, capacity: number): Promise<Grant> {
    return new Promise((resolve, reject) => {
      const since = performance.now();
      const giveUp = (error: SkillError): void => {
        this.#waiters.splice(this.#waiters.indexOf(waiter), 1);
        waiter.reject(error);
      };
      const onCancel = (): void => giveUp(new SkillError('CANCELLED', 'The call was cancelled before it began.'));
      const timer = setTimeout(() => giveUp(this.#overloaded('limits.queue_timeout_ms')), waitUntil - since);
      const leave = (): void => {
        clearTimeout(timer);
        cancellation.off(onCancel);
      };
      const waiter: Waiter<Grant> = {
        rank: since - priority * MS_PER_PRIORITY_POINT,
        since,
        resolve(grant) {
          leave();
          resolve(grant);
        },
        reject(error) {
          leave();
          reject(error);
        },
      };
      this.#waiters.splice(this.#waiters.findLastIndex(({ rank }) => rank <= waiter.rank) + 1, 0, waiter);
      if (cancellation.reason) return onCancel();
      cancellation.on(onCancel);
      if (this.#waiters.length > capacity) this.#waiters.pop()?.reject(this.#overloaded('limits.queue'));
    });
  }

  /** Hands `grant` to the call that is next in turn. Returns false when none waits. */
  grant(grant: Grant): boolean {
    const next = this.#waiters.shift();
    next?.resolve(grant);
    return next !== undefined;
  }

  rejectAll(error: SkillError): void {
    for (const waiter of this.#waiters.splice(0)) waiter.reject(error);
  }

  #overloaded(limit: string): SkillError {
    const retryAfterMs = Math.round(Math.min(Math.max(this.waitedMs, 100), 30_000));
    return new SkillError(
      'OVERLOADED',
      `"${this.#skill}" has more calls than it can take (${limit}). Nothing ran; try again in ${retryAfterMs} ms.`,
      { details: { limit, retry_after_ms: retryAfterMs } },
    );
  }
}
