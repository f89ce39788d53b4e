import { availableParallelism } from 'node:os';

/** How often a pool with waiting calls considers adding processes. */
export const GROWTH_TICK_MS = 20;
const WAITING_TICKS = 2;
/** After this many ticks without a finished call, calls count as slow, however fast earlier ones were. */
const STALLED_TICKS = 4;
/** Below this, a call is mostly the host's own work, which more processes do not shorten. */
const SLOW_CALL_MS = 1;
/** A smaller share of slow calls is blamed on a busy machine, not on the skill. */
const SLOW_SHARE = 0.05;
/** The weight that past calls keep after each tick in which a call finished. */
const DECAY = 0.9;

export interface Demand {
  waitingCalls: number;
  /** How many more processes would take every waiting call. */
  wanted: number;
  serving: number;
  starting: number;
}

/**
 * Decides how many processes a pool adds. Quick calls get one for each core and no more, however many wait.
 * Calls that spend time in their code get as many as it takes. It counts ticks, not time, so that a pause of the host
 * is not taken for slow calls.
 */
export class Growth {
  readonly #cores: number;
  #waitingTicks = 0;
  #stalledTicks = 0;
  #finished = 0;
  readonly #recent = { calls: 0, slowCalls: 0, ms: 0 };

  constructor(cores = availableParallelism()) {
    this.#cores = Math.max(cores, 2);
  }

  record(ms: number): void {
    this.#finished++;
    this.#recent.calls++;
    this.#recent.ms += ms;
    if (ms >= SLOW_CALL_MS) this.#recent.slowCalls++;
  }

  /** Call this when no call is waiting any more. */
  rest(): void {
    this.#waitingTicks = this.#stalledTicks = 0;
  }

  tick({ waitingCalls, wanted, serving, starting }: Demand): number {
    const finished = this.#finished;
    this.#finished = 0;
    const slow = this.#callsAreSlow(finished > 0 ? DECAY : 1);
    if (serving === 0) return 0;
    this.#stalledTicks = finished > 0 ? 0 : this.#stalledTicks + 1;
    if (++this.#waitingTicks < WAITING_TICKS) return 0;
    const behind = (slow || this.#stalledTicks >= STALLED_TICKS) && waitingCalls > finished;
    // Starting a process uses the CPU, so more starts at once would only delay each other.
    const room = behind ? Math.min(serving * 2, this.#cores * 2) : Math.min(this.#cores - serving, 1);
    return Math.max(Math.min(wanted, room) - starting, 0);
  }

  #callsAreSlow(decay: number): boolean {
    const { calls, slowCalls, ms } = this.#recent;
    Object.assign(this.#recent, { calls: calls * decay, slowCalls: slowCalls * decay, ms: ms * decay });
    return slowCalls > calls * SLOW_SHARE && ms >= calls * SLOW_CALL_MS;
  }
}
