import { MINUTE_MS } from '../../core/durations.js';

/** Counts calls over the last minute. Unlike a token bucket, it never lets more than the limit through. */
export interface Limiter {
  /** Counts a call and gives 0 if `key` has had fewer than `limit`. Otherwise gives how many milliseconds to wait. */
  count(key: string, limit: number): Promise<number> | number;
}

export class LocalLimiter implements Limiter {
  // Two generations, so that keys that have gone quiet are forgotten.
  #recent = new Map<string, LastMinute>();
  #older = new Map<string, LastMinute>();
  #rotatedAt = performance.now();

  count(key: string, limit: number): number {
    const now = performance.now();
    if (now - this.#rotatedAt > MINUTE_MS)
      [this.#older, this.#recent, this.#rotatedAt] = [this.#recent, new Map(), now];
    const minute = this.#recent.get(key) ?? this.#older.get(key) ?? new LastMinute();
    this.#recent.set(key, minute);
    return minute.count(limit, now);
  }
}

class LastMinute {
  #times: number[] = [];
  #first = 0;

  count(limit: number, now: number): number {
    while ((this.#times[this.#first] ?? now) <= now - MINUTE_MS) this.#first++;
    if (this.#first * 2 > this.#times.length) [this.#times, this.#first] = [this.#times.slice(this.#first), 0];
    if (this.#times.length - this.#first >= limit)
      return Math.max(Math.ceil((this.#times.at(-limit) ?? now) + MINUTE_MS - now), 1);
    this.#times.push(now);
    return 0;
  }
}
