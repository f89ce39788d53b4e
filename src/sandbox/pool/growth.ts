import type { Activity } from './activity.js';

/** How often a busy pool considers its size. */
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
/** A shorter sleep may only be a wait for another program on this machine to get a core. */
const LONG_SLEEP_MS = 10;
/** A call that asks things of the host also sleeps through about this many turns of its event loop. */
const HOST_TURNS = 4;
const HOST_SATURATED = 0.9;
/** How long computing calls may keep all others waiting. It rises as more processes compete for each core. */
export const PATIENCE_MS = { least: 250, most: 2000 };
/** New processes crowd the cores for a moment, so a pool sheds its first only after a while, and further ones sooner. */
const CROWDED_TICKS = { first: 30, next: 5 };

export interface Demand extends Activity {
  waitingCalls: number;
  /** How many more processes would take every waiting call. */
  wanted: number;
  serving: number;
  /** Those of `serving` whose call has outlasted the least patience. */
  occupied: number;
  starting: number;
  /** The share of the time in which the host's event loop works. */
  hostBusy: number;
  /** How late the host's timers are. */
  hostLagMs: number;
}

/**
 * Decides how many processes a pool uses. Each new one costs a boot and starts with cold code, and helps only while the
 * others sleep. So calls that compute get one for each core, however many wait, and calls that wait on something
 * outside get as many as it takes. It counts ticks, not time, so that a pause of the host is not taken for slow calls.
 */
export class Growth {
  readonly #cores: number;
  #waitingTicks = 0;
  #stalledTicks = 0;
  #crowdedTicks = 0;
  #finished = 0;
  readonly #recent = { calls: 0, slowCalls: 0, ms: 0 };

  constructor(cores: number) {
    this.#cores = cores;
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

  /** How many processes to add, or -1 to use one fewer. */
  tick(demand: Demand): number {
    const { waitingCalls, wanted, serving, starting, runnable, hostLagMs } = demand;
    const finished = this.#finished;
    this.#finished = 0;
    const recentMs = this.#slowCallMs(finished > 0 ? DECAY : 1);
    if (serving === 0) return 0;
    this.#waitingTicks = waitingCalls > 0 ? this.#waitingTicks + 1 : 0;
    this.#stalledTicks = waitingCalls > 0 && finished === 0 ? this.#stalledTicks + 1 : 0;
    const stalledMs = this.#stalledTicks >= STALLED_TICKS ? this.#stalledTicks * GROWTH_TICK_MS : 0;
    const callMs = Math.max(recentMs, stalledMs);
    const sleepsLong = runnable < 0.5 && callMs * (1 - runnable) >= LONG_SLEEP_MS + HOST_TURNS * hostLagMs;

    this.#crowdedTicks = Math.max(this.#crowdedTicks + (!sleepsLong && this.#isCrowded(demand) ? 1 : -1), 0);
    if (this.#crowdedTicks >= CROWDED_TICKS.first) {
      this.#crowdedTicks -= CROWDED_TICKS.next;
      return -1;
    }
    if (this.#waitingTicks < WAITING_TICKS) return 0;

    const forCores = Math.min(this.#cores - serving, 1);
    // A short sleep is told from chance only over several ticks.
    const isSure = sleepsLong || this.#waitingTicks >= STALLED_TICKS;
    const forSleep = callMs > 0 && isSure ? this.#roomBesideSleepers(demand, sleepsLong) : 0;
    // Starting a process uses the CPU, so more starts at once would only delay each other.
    let room = Math.min(Math.max(forCores, forSleep), serving * 2, this.#cores * 2);
    if (room <= 0 && starting === 0 && stalledMs >= this.#patienceMs(serving)) {
      this.#stalledTicks = STALLED_TICKS;
      room = Math.ceil(this.#cores / 4);
    }
    return Math.max(Math.min(wanted, room) - starting, 0);
  }

  /** Only the pool's own use of the cores counts, so other programs cannot stop a sleeping skill from growing. */
  #roomBesideSleepers({ serving, running, runnable, hostBusy }: Demand, sleepsLong: boolean): number {
    // A main thread also sleeps while other threads compute for it.
    if (sleepsLong) return serving * running < this.#cores * 0.75 ? Infinity : 0;
    if (hostBusy >= HOST_SATURATED) return 0;
    return Math.min(Math.floor((this.#cores - hostBusy) / runnable) - serving, Math.ceil(serving / 2));
  }

  #isCrowded({ serving, occupied, starting, runnable, hostBusy }: Demand): boolean {
    const taking = serving - occupied;
    return starting === 0 && taking > this.#cores && taking * runnable + hostBusy >= this.#cores * 1.5;
  }

  #patienceMs(serving: number): number {
    return Math.min(PATIENCE_MS.least * (serving / this.#cores) ** 2, PATIENCE_MS.most);
  }

  /** How long recent calls took on average, or 0 if they were quick. */
  #slowCallMs(decay: number): number {
    const { calls, slowCalls, ms } = this.#recent;
    Object.assign(this.#recent, { calls: calls * decay, slowCalls: slowCalls * decay, ms: ms * decay });
    return slowCalls > calls * SLOW_SHARE && ms >= calls * SLOW_CALL_MS ? ms / calls : 0;
  }
}
