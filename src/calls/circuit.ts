import type { Manifest } from '../skill/manifest.js';

const BUCKETS = 10;
const PROBE_WAIT_MS = 1000;

export type Pass = 'normal' | 'probe';

/** A circuit breaker's state. Once it has rested, it lets one probe through, whose outcome closes or reopens it. */
export class Circuit {
  readonly #policy: Manifest['circuit_breaker'];
  #buckets: { slot: number; calls: number; failures: number }[] = [];
  #openUntil: number | undefined;
  #probing = false;

  constructor(policy: Manifest['circuit_breaker']) {
    this.#policy = policy;
  }

  get isOpen(): boolean {
    return this.#openUntil !== undefined;
  }

  refuses(now: number): boolean {
    return this.#openUntil !== undefined && (this.#probing || now < this.#openUntil);
  }

  enter(now: number): Pass | 'refused' {
    if (this.#openUntil === undefined) return 'normal';
    if (this.refuses(now)) return 'refused';
    this.#probing = true;
    return 'probe';
  }

  leave(pass: Pass, outcome: 'success' | 'failure' | 'neither', now: number): void {
    if (pass === 'probe') {
      this.#probing = false;
      if (outcome !== 'neither') this.#openUntil = outcome === 'failure' ? now + this.#policy.open_ms : undefined;
    } else if (outcome !== 'neither' && !this.isOpen) {
      this.#count(outcome === 'failure', now);
    }
  }

  retryAfterMs(now: number): number {
    const { open_ms } = this.#policy;
    return this.#probing ? Math.min(PROBE_WAIT_MS, open_ms) : Math.max(1, (this.#openUntil ?? now) - now);
  }

  #count(failed: boolean, now: number): void {
    const { window_ms, min_calls, error_rate, open_ms } = this.#policy;
    const slot = Math.floor((now * BUCKETS) / window_ms);
    let bucket = this.#buckets.at(-1);
    if (bucket?.slot !== slot) {
      bucket = { slot, calls: 0, failures: 0 };
      this.#buckets = [...this.#buckets.filter((old) => old.slot > slot - BUCKETS), bucket];
    }
    bucket.calls++;
    if (!failed) return;
    bucket.failures++;
    const calls = this.#buckets.reduce((sum, { calls }) => sum + calls, 0);
    const failures = this.#buckets.reduce((sum, { failures }) => sum + failures, 0);
    if (calls < min_calls || failures / calls < error_rate) return;
    this.#openUntil = now + open_ms;
    this.#buckets = [];
  }
}
