import { getHeapStatistics } from 'node:v8';
import type { Owner } from '../caller.js';
import type { Cancellation } from '../cancellation.js';
import { cancelled, SkillError } from '../errors.js';

/** A request smaller than this is not counted, and so never waits. */
export const FREE_BYTES = 64 * 1024;
/** Up to this size a request may use a reserve, which larger ones cannot fill. */
const MODEST_BYTES = 1024 * 1024;
const WITH_RESERVE = 1.25;
const WAIT_MS = 30_000;
const MAX_WAITING_PER_OWNER = 1000;
const RETRY_AFTER_MS = 1000;

/** Returns the bytes to the budget. A second call does nothing. */
export type Release = () => void;

interface Waiter {
  bytes: number;
  grant(): void;
}

export function partOfHeap(part: number): number {
  return Math.floor(getHeapStatistics().heap_size_limit * part);
}

/** A memory budget shared among callers. Each may hold half of it, and waiting callers are served in rotation. */
export class ByteBudget {
  readonly #capacity: number;
  readonly #heldBy = new Map<Owner, number>();
  /** In order of service: the owner that was served most recently is last. */
  readonly #waiting = new Map<Owner, Set<Waiter>>();
  #held = 0;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  get hasWaiters(): boolean {
    return this.#waiting.size > 0;
  }

  get held(): number {
    return this.#held;
  }

  heldBy(owner: Owner): number {
    return this.#heldBy.get(owner) ?? 0;
  }

  /**
   * Waits for room. What is larger than a caller's half takes that half. Rejects with `CANCELLED`, and unless `patient`
   * with `OVERLOADED`.
   */
  async take(owner: Owner, wanted: number, cancellation: Cancellation, { patient = false } = {}): Promise<Release> {
    if (cancellation.reason) throw cancelled();
    const bytes = Math.min(wanted, Math.floor(this.#capacity / 2));
    if (this.#fits(owner, bytes)) return this.charge(owner, bytes);
    const waiters = this.#waiting.get(owner) ?? new Set();
    if (!patient && waiters.size >= MAX_WAITING_PER_OWNER) throw overloaded();
    return new Promise((resolve, reject) => {
      const leave = (error?: SkillError): void => {
        clearTimeout(timer);
        cancellation.off(onCancel);
        waiters.delete(waiter);
        if (waiters.size === 0) this.#waiting.delete(owner);
        if (error) reject(error);
        else resolve(this.charge(owner, bytes));
      };
      const onCancel = (): void => leave(cancelled());
      const timer = patient ? undefined : setTimeout(() => leave(overloaded()), WAIT_MS);
      const waiter: Waiter = { bytes, grant: leave };
      this.#waiting.set(owner, waiters.add(waiter));
      cancellation.on(onCancel);
    });
  }

  /** Counts bytes that are in memory already, whether or not they fit. */
  charge(owner: Owner, bytes: number): Release {
    let held = true;
    this.#add(owner, bytes);
    return () => {
      if (!held) return;
      held = false;
      this.#add(owner, -bytes);
      this.#moveBack(owner);
      while (this.#grantOne());
    };
  }

  #grantOne(): boolean {
    for (const [owner, waiters] of this.#waiting) {
      for (const waiter of waiters) {
        if (!this.#fits(owner, waiter.bytes)) continue;
        waiter.grant();
        this.#moveBack(owner);
        return true;
      }
    }
    return false;
  }

  #moveBack(owner: Owner): void {
    const waiters = this.#waiting.get(owner);
    if (waiters && this.#waiting.delete(owner)) this.#waiting.set(owner, waiters);
  }

  #fits(owner: Owner, bytes: number): boolean {
    const capacity = this.#capacity * (bytes <= MODEST_BYTES ? WITH_RESERVE : 1);
    return this.#held + bytes <= capacity && this.heldBy(owner) + bytes <= capacity / 2;
  }

  #add(owner: Owner, bytes: number): void {
    const own = this.heldBy(owner) + bytes;
    this.#held += bytes;
    if (own === 0) this.#heldBy.delete(owner);
    else this.#heldBy.set(owner, own);
  }
}

function overloaded(): SkillError {
  return new SkillError(
    'OVERLOADED',
    'The server has no room for more large requests or unread replies just now. Nothing ran; send fewer at once, or ask the operator for a larger heap.',
    { details: { limit: 'bytes_in_flight', retry_after_ms: RETRY_AFTER_MS } },
  );
}
