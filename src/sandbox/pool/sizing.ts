import { usableCores } from '../../config/cpu-quota.js';
import { ActivityMeter } from './activity.js';
import type { CallQueues } from './call-queues.js';
import { GROWTH_TICK_MS, Growth, PATIENCE_MS } from './growth.js';
import type { PooledProcess } from './pooled-process.js';

/** Two even on one core, so that one long call does not hold up every other. */
const CORES = Math.max(usableCores(), 2);
/** The weight of the latest tick in the host's averages. */
const HOST_WEIGHT = 0.3;
/** Looking for room walks every process of every pool, so a pool that finds none looks less and less often. */
const MAX_PAUSE_TICKS = 10;

export interface SizedPool {
  readonly members: readonly PooledProcess[];
  readonly queues: CallQueues;
  /** How many calls one process runs at once. */
  readonly slots: number;
  /** Hands out what is free. Returns false if calls wait that no process is going to take. */
  wake(): boolean;
  /** Returns false if there is no room for another process now. */
  start(depth: number): boolean;
  /** Whether it could have another process without one having to end. */
  hasRoom(): boolean;
}

/** Measures a pool while it is busy, and applies what `Growth` decides. */
export class Sizing {
  readonly growth = new Growth(CORES);
  /**
   * Direct calls go to this many processes at most: the oldest, whose code is hottest. The others end when they have
   * been idle for long enough, unless they are needed again first.
   */
  width = Infinity;
  readonly #pool: SizedPool;
  #ticker: NodeJS.Timeout | undefined;
  #pauseTicks = 0;
  #refusals = 0;

  constructor(pool: SizedPool) {
    this.#pool = pool;
  }

  /** Call this when a call waits. It stops by itself. */
  watch(): void {
    if (this.#ticker) return;
    const [meter, host] = [new ActivityMeter(), new HostLoad()];
    this.#ticker = setInterval(() => this.#tick(meter, host), GROWTH_TICK_MS);
  }

  /** A call went straight to the process at this place among those that serve, where it may have to wait. */
  onTaken(place: number, waits: boolean): void {
    if (waits || place >= CORES) this.watch();
  }

  /** A call went to a process that is busy computing for others. Such a pool gets a process for each core. */
  onCrowded(): void {
    const { members } = this.#pool;
    if (members.length < CORES && members.every(({ serving }) => serving) && this.#pool.hasRoom()) this.#pool.start(0);
  }

  #tick(meter: ActivityMeter, host: HostLoad): void {
    const { members, queues, slots } = this.#pool;
    const served = this.#pool.wake();
    const { busy } = queues;
    const all = members.filter(({ serving }) => serving);
    const used = busy.some(({ depth }) => depth > 0) ? all : this.#withinWidth(all);
    const backlog = used.reduce((sum, member) => sum + member.backlog, 0);
    if (busy.length + backlog === 0 && used.filter(({ load }) => load > 0).length <= CORES) return this.#stop();
    host.update();
    if (!served || this.#pauseTicks-- > 0) return;
    const change = this.growth.tick({
      ...meter.read(used.flatMap(({ process }) => process.guest.confined.child.pid ?? [])),
      waitingCalls: queues.size + backlog,
      wanted: busy.reduce((sum, { alone, queue }) => sum + Math.ceil(queue.size / (alone ? 1 : slots)), backlog),
      serving: used.length,
      occupied: used.filter(({ process }) => process.attempts.oldestMs >= PATIENCE_MS.least).length,
      starting: members.filter(({ starting }) => starting).length,
      hostBusy: host.busy,
      hostLagMs: host.lagMs,
    });
    if (change < 0) this.width = used.length + change;
    else if (change > 0) this.#grow(change, all.length - used.length, busy[0]?.depth ?? 0);
  }

  #withinWidth(serving: PooledProcess[]): PooledProcess[] {
    let place = 0;
    return serving.filter(({ minDepth }) => minDepth > 0 || place++ < this.width);
  }

  #grow(count: number, unused: number, depth: number): void {
    this.width = count < unused ? this.width + count : Infinity;
    if (unused > 0) return void this.#pool.wake();
    let started = 0;
    while (started < count && this.#pool.start(depth)) started++;
    this.#refusals = started > 0 ? 0 : this.#refusals + 1;
    this.#pauseTicks = Math.min(this.#refusals - 1, MAX_PAUSE_TICKS);
  }

  #stop(): void {
    clearInterval(this.#ticker);
    this.#ticker = undefined;
    this.#pauseTicks = this.#refusals = 0;
  }
}

/** How busy the host's event loop has been over the last few ticks. */
class HostLoad {
  busy = 0;
  lagMs = 0;
  #last = performance.eventLoopUtilization();

  update(): void {
    const now = performance.eventLoopUtilization();
    const { idle, active, utilization } = performance.eventLoopUtilization(now, this.#last);
    this.#last = now;
    this.busy += ((utilization || 0) - this.busy) * HOST_WEIGHT;
    this.lagMs += (Math.max(idle + active - GROWTH_TICK_MS, 0) - this.lagMs) * HOST_WEIGHT;
  }
}
