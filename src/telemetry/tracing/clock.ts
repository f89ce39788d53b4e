import type { HrTime } from '@opentelemetry/api';

const MAX_DRIFT_MS = 5;

/** Wall time, finely. The SDK starts each span on a whole millisecond, which would shuffle those of a quick call. */
export class Clock {
  #origin = performance.timeOrigin;

  now(): HrTime {
    const elapsed = performance.now();
    const wall = Date.now();
    // The fine clock stands still while the machine sleeps, and misses corrections to the wall clock.
    if (Math.abs(this.#origin + elapsed - wall) > MAX_DRIFT_MS) this.#origin = Date.now() - performance.now();
    const ms = this.#origin + elapsed;
    return [Math.floor(ms / 1000), Math.floor((ms % 1000) * 1e6)];
  }
}
