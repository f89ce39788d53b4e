import { JOBS_IN_ALL } from '../../../jobs/job-share.js';
import { type LoadReading, MachineLoad } from './machine-load.js';

const SAMPLE_MS = 200;
const BUSY_CPU = 0.9;
const SLOTS_PER_CORE = 4;
const RESERVE_BYTES = 512 * 1024 * 1024;
const RESERVE_SHARE = 0.1;

/** How many calls a worker may hold after this reading. It grows by steps, so that one worker cannot grab a whole burst. */
export function slotsAllowed({ cpuBusy, freeBytes, totalBytes }: LoadReading, cores: number, busy: number): number {
  if (freeBytes < Math.min(RESERVE_BYTES, totalBytes * RESERVE_SHARE)) return 1;
  const least = cores * SLOTS_PER_CORE;
  return Math.min(cpuBusy > BUSY_CPU ? Math.max(least, Math.floor(busy * BUSY_CPU)) : least + 2 * busy, JOBS_IN_ALL);
}

/** The calls that a worker holds, against a fixed number or against what its processor and memory allow. */
export class Slots {
  readonly most: number;
  #limit: number;
  #taken = 0;
  /** For each call that waits on other nodes, how many of its nested calls are there. */
  readonly #lenders = new Map<string, number>();
  #waiters: (() => void)[] = [];
  readonly #sampling: NodeJS.Timeout | undefined;

  constructor(fixed: number | undefined) {
    this.most = this.#limit = fixed ?? JOBS_IN_ALL;
    if (fixed !== undefined) return;
    const load = new MachineLoad();
    this.#limit = load.cores * SLOTS_PER_CORE;
    this.#sampling = setInterval(() => {
      this.#limit = slotsAllowed(load.read(), load.cores, this.#busy);
      this.#wake();
    }, SAMPLE_MS).unref();
  }

  get free(): number {
    return this.#limit - this.#busy;
  }

  occupy(change: number): void {
    this.#taken += change;
    if (change < 0) this.#wake();
  }

  /** A call gives up its slot while it waits on another node, which may in turn need a slot here. */
  async lend<Value>(callId: string, waiting: Promise<Value>): Promise<Value> {
    this.#lenders.set(callId, (this.#lenders.get(callId) ?? 0) + 1);
    this.#wake();
    try {
      return await waiting;
    } finally {
      const left = (this.#lenders.get(callId) ?? 1) - 1;
      if (left === 0) this.#lenders.delete(callId);
      else this.#lenders.set(callId, left);
    }
  }

  /** Resolves when a slot may have come free, or at `close`. */
  changed(): Promise<void> {
    return new Promise((resolve) => this.#waiters.push(resolve));
  }

  close(): void {
    clearInterval(this.#sampling);
    this.#wake();
  }

  get #busy(): number {
    return Math.max(this.#taken - this.#lenders.size, 0);
  }

  #wake(): void {
    for (const waiter of this.#waiters.splice(0)) waiter();
  }
}
