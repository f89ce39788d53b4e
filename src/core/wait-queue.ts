import type { Call } from './call.js';
import { type Owner, ownerOf } from './caller.js';
import { SkillError } from './errors.js';

export type Ticket = Pick<Call, 'caller' | 'priority' | 'cancellation'> & { attempt: { waitUntil: number } };

/** A point of priority is worth this much waiting, so that a low priority is delayed but never starved. */
export const MS_PER_PRIORITY_POINT = 100;
/** A caller gets one more turn in a round for each so many points by which its priority is above the lowest. */
const POINTS_PER_TURN = 25;
/** A round ends once this many callers are served, or a stream of new callers would starve the others. */
const ROUND_CALLERS = 64;

interface Waiter<Grant> {
  ticket: Ticket;
  owner: Owner;
  priority: number;
  rank: number;
  since: number;
  resolve(grant: Grant): void;
  reject(error: SkillError): void;
}

/** Calls that wait for their turn at one skill. Callers take turns, and priority and age order the rest. */
export class WaitQueue<Grant, Waiting extends Ticket = Ticket> {
  readonly #skill: string;
  readonly #describeShortage: (() => string | undefined) | undefined;
  /** Each caller's calls, by rank. None is empty. */
  readonly #lines = new Map<Owner, Waiter<Grant>[]>();
  /** The turns that each caller has had in this round. */
  readonly #turns = new Map<Owner, number>();
  #size = 0;

  /** `describeShortage` explains the wait, for the error message, when the skill itself is not its cause. */
  constructor(skill: string, describeShortage?: () => string | undefined) {
    this.#skill = skill;
    this.#describeShortage = describeShortage;
  }

  get size(): number {
    return this.#size;
  }

  /**
   * Rejects with `OVERLOADED` or `CANCELLED`. A full queue drops the last call of the caller with the most calls.
   * A call that has waited before gets its place back with `since`.
   */
  wait(ticket: Waiting, capacity: number, since = performance.now()): Promise<Grant> {
    const { caller, priority, attempt, cancellation } = ticket;
    return new Promise((resolve, reject) => {
      const onCancel = (): void =>
        waiter.reject(new SkillError('CANCELLED', 'The call was cancelled before it began.'));
      const leftMs = attempt.waitUntil - performance.now();
      const timer = setTimeout(() => this.#refuse(waiter, 'limits.queue_timeout_ms'), leftMs);
      const leave = (): void => {
        clearTimeout(timer);
        cancellation.off(onCancel);
        this.#remove(waiter);
      };
      const waiter: Waiter<Grant> = {
        ticket,
        owner: ownerOf(caller),
        priority,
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
      this.#add(waiter);
      if (cancellation.reason) return onCancel();
      cancellation.on(onCancel);
      if (this.#size > capacity) this.#refuse(this.#findLast(waiter), 'limits.queue');
    });
  }

  /** Hands `grant` to the call that is next in turn. Returns false when none waits, or `suits` refuses that call. */
  grant(grant: Grant, suits?: (ticket: Waiting) => boolean): boolean {
    if (this.#size === 0) return false;
    let next = this.#turns.size < ROUND_CALLERS ? this.#findNext() : undefined;
    if (!next) this.#turns.clear();
    next ??= this.#findNext() as Waiter<Grant>;
    if (suits && !suits(next.ticket as Waiting)) return false;
    this.#turns.set(next.owner, (this.#turns.get(next.owner) ?? 0) + 1);
    next.resolve(grant);
    return true;
  }

  rejectAll(error: SkillError): void {
    for (const waiter of [...this.#lines.values()].flat()) waiter.reject(error);
  }

  #add(waiter: Waiter<Grant>): void {
    const line = this.#lines.get(waiter.owner) ?? [];
    line.splice(line.findLastIndex(({ rank }) => rank <= waiter.rank) + 1, 0, waiter);
    this.#lines.set(waiter.owner, line);
    this.#size++;
  }

  #remove(waiter: Waiter<Grant>): void {
    const line = this.#lines.get(waiter.owner) ?? [];
    line.splice(line.indexOf(waiter), 1);
    if (line.length === 0) this.#lines.delete(waiter.owner);
    if (--this.#size === 0) this.#turns.clear();
  }

  /** The first call among the callers who have a turn left in this round. */
  #findNext(): Waiter<Grant> | undefined {
    const firsts = Array.from(this.#lines.values(), (line) => line[0] as Waiter<Grant>);
    const lowest = firsts.reduce((least, { priority }) => Math.min(least, priority), Infinity);
    let next: Waiter<Grant> | undefined;
    for (const first of firsts) {
      const hasTurn = (this.#turns.get(first.owner) ?? 0) <= (first.priority - lowest) / POINTS_PER_TURN;
      if (hasTurn && (!next || first.rank < next.rank)) next = first;
    }
    return next;
  }

  #findLast(newcomer: Waiter<Grant>): Waiter<Grant> {
    let [last, most] = [newcomer, 0];
    for (const line of this.#lines.values()) {
      const end = line.at(-1) as Waiter<Grant>;
      if (line.length > most || (line.length === most && end.rank >= last.rank)) [last, most] = [end, line.length];
    }
    return last;
  }

  #refuse(waiter: Waiter<Grant>, limit: string): void {
    const line = this.#lines.get(waiter.owner) ?? [];
    const waitedMs = performance.now() - (line[0] ?? waiter).since;
    const retryAfterMs = Math.round(Math.min(Math.max(waitedMs, 100), 30_000));
    const own = line.length > 1 ? `, and ${line.length} of those that wait are yours` : '';
    const cause = this.#describeShortage?.() ?? `"${this.#skill}" has more calls than it can take (${limit})${own}.`;
    const details = { limit, retry_after_ms: retryAfterMs };
    waiter.reject(new SkillError('OVERLOADED', `${cause} Nothing ran; try again in ${retryAfterMs} ms.`, { details }));
  }
}
