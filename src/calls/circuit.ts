import type { Manifest } from '../skill/manifest.js';
import type { Outcomes } from '../store/shared-state.js';

export const BUCKETS = 10;
const PROBE_WAIT_MS = 1000;

export type Pass = 'normal' | 'probe';
export type Outcome = 'success' | 'failure' | 'neither';
export type Policy = Manifest['circuit_breaker'];

/** A circuit breaker's state. Once it has rested, it lets one probe through, whose outcome closes or reopens it. */
export class Circuit {
  readonly #policy: Policy;
  #buckets: { slot: number; calls: number; failures: number }[] = [];
  #openUntil: number | undefined;
  #probing = false;

  constructor(policy: Policy) {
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

  leave(pass: Pass, outcome: Outcome, now: number): void {
    if (pass === 'probe') {
      this.#probing = false;
      if (outcome !== 'neither') this.#openUntil = outcome === 'failure' ? now + this.#policy.open_ms : undefined;
    } else if (outcome !== 'neither' && !this.isOpen) {
      this.#count(outcome === 'failure', now);
    }
  }

  retryAfterMs(now: number): number {
    return this.#probing ? probeWaitMs(this.#policy) : Math.max(1, (this.#openUntil ?? now) - now);
  }

  #count(failed: boolean, now: number): void {
    const slot = slotAt(this.#policy, now);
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
    if (!mostlyFails(this.#policy, { calls, failures })) return;
    this.#openUntil = now + this.#policy.open_ms;
    this.#buckets = [];
  }
}

export function slotAt({ window_ms }: Policy, now: number): number {
  return Math.floor((now * BUCKETS) / window_ms);
}

export function mostlyFails({ min_calls, error_rate }: Policy, { calls, failures }: Outcomes): boolean {
  return calls >= min_calls && failures / calls >= error_rate;
}

/** How long to tell a caller to wait while another's probe runs. */
export function probeWaitMs({ open_ms }: Policy): number {
  return Math.min(PROBE_WAIT_MS, open_ms);
}
