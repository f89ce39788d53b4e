import type { Limits } from '../config/settings.js';
import type { Manifest } from '../core/manifest.js';

export const JOBS_IN_ALL = 1024;
/** A quarter is always left to other skills, and to direct calls that wait for this one. */
const PART_OF_ALL = 0.75;
export const LEAST_SHARE = 64;
const AT_FIRST = 256;

/** How many async calls of a skill one process can take at once: as many as its sandbox processes hold. */
export function capacityOf({ limits: own }: Manifest, { processes, queue }: Limits): number {
  const held = Math.min(processes * own.calls_per_process, Math.floor(Math.min(JOBS_IN_ALL, queue) * PART_OF_ALL));
  return Math.min(own.max_concurrent ?? Infinity, Math.max(held, LEAST_SHARE));
}

/**
 * One skill's running async calls. Calls that share processes slow each other down if they compute, so the share
 * shrinks while they come near their timeout, and grows while they do not.
 */
export class JobShare {
  taken = 0;
  #limit = AT_FIRST;

  /** `running` counts the async calls of all skills. A skill may take only a part of what the others leave free. */
  room(capacity: number, running: number): number {
    const left = JOBS_IN_ALL - Math.max(running - this.taken, 0);
    return Math.min(this.#limit, capacity, Math.ceil(left * PART_OF_ALL)) - this.taken;
  }

  noteEnd(durationMs: number, timeoutMs: number): void {
    this.#limit =
      durationMs > timeoutMs / 2 ? Math.max(this.#limit >> 1, LEAST_SHARE) : Math.min(this.#limit + 1, JOBS_IN_ALL);
  }
}
