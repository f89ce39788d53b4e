import type { Manifest } from '../../core/manifest.js';
import { CLOCK_SLACK_MS } from '../../store/future-times.js';

export const BUCKETS = 10;
const PROBE_WAIT_MS = 1000;

export type Pass = 'normal' | 'probe';
export type Outcome = 'success' | 'failure' | 'neither';
export type Policy = Manifest['circuit_breaker'];

export interface Outcomes {
  calls: number;
  failures: number;
}

/** Whose failure it was, and for how many failed calls it counts. A retry counts for none. */
export interface Failer {
  party: string;
  calls: number;
}

/** An attempt that a circuit has let through. */
export interface Admission {
  probe: boolean;
  /** Gives true where this outcome opened the circuit. With `failer`, only several parties' failures since the last success can. */
  leave(outcome: Outcome, failer?: Failer): Promise<boolean> | boolean;
}

/** A circuit breaker's state. After its cool-down it lets one probe through, whose outcome closes or reopens it. */
export class Circuit {
  readonly #policy: Policy;
  #buckets: { slot: number; calls: number; failures: number }[] = [];
  #failers: { slot: number; party: string }[] = [];
  #openUntil: number | undefined;
  #probing = false;
  readonly #normal = this.#admission('normal');

  constructor(policy: Policy) {
    this.#policy = policy;
  }

  get isOpen(): boolean {
    return this.#openUntil !== undefined;
  }

  refuses(now: number): boolean {
    return this.#openUntil !== undefined && (this.#probing || restLeftMs(this.#policy, this.#openUntil, now) > 0);
  }

  /** Gives nothing for an attempt that is refused. */
  admit(): Promise<Admission | undefined> | Admission | undefined {
    if (!this.isOpen) return this.#normal;
    return this.enter(Date.now()) === 'refused' ? undefined : this.#admission('probe');
  }

  enter(now: number): Pass | 'refused' {
    if (this.#openUntil === undefined) return 'normal';
    if (this.refuses(now)) return 'refused';
    this.#probing = true;
    return 'probe';
  }

  leave(pass: Pass, outcome: Outcome, now: number, failer?: Failer): void {
    if (pass === 'probe') {
      this.#probing = false;
      if (outcome !== 'neither' && this.isOpen)
        this.#openUntil = outcome === 'failure' ? now + this.#policy.open_ms : undefined;
    } else if (outcome !== 'neither' && !this.isOpen) {
      this.#count(outcome === 'failure', now, failer);
    }
  }

  /** Opens it whatever it has counted. */
  trip(): Promise<void> | void {
    this.#open(Date.now());
  }

  /** Closes it before its rest is over. */
  reset(): Promise<void> | void {
    this.#openUntil = undefined;
  }

  retryAfterMs(now: number): number {
    return this.#probing ? probeWaitMs(this.#policy) : Math.max(1, (this.#openUntil ?? now) - now);
  }

  #admission(pass: Pass): Admission {
    const leave = (outcome: Outcome, failer?: Failer): boolean => {
      const wasOpen = this.isOpen;
      this.leave(pass, outcome, Date.now(), failer);
      return this.isOpen && !wasOpen;
    };
    return { probe: pass === 'probe', leave };
  }

  #count(failed: boolean, now: number, failer: Failer | undefined): void {
    const slot = slotAt(this.#policy, now);
    let bucket = this.#buckets.at(-1);
    if (bucket?.slot !== slot) {
      bucket = { slot, calls: 0, failures: 0 };
      this.#buckets = [...inWindow(this.#buckets, slot), bucket];
    }
    bucket.calls++;
    if (!failed) {
      if (this.#failers.length > 0) this.#failers = [];
      return;
    }
    bucket.failures++;
    if (failer) {
      const added = Array.from({ length: failer.calls }, () => ({ slot, party: failer.party }));
      this.#failers = [...inWindow(this.#failers, slot), ...added].slice(-failersKept(this.#policy));
      const parties = this.#failers.map(({ party }) => party);
      if (!failsForSeveral(this.#policy, parties)) return;
    }
    const calls = this.#buckets.reduce((sum, { calls }) => sum + calls, 0);
    const failures = this.#buckets.reduce((sum, { failures }) => sum + failures, 0);
    if (mostlyFails(this.#policy, { calls, failures })) this.#open(now);
  }

  #open(now: number): void {
    this.#openUntil = now + this.#policy.open_ms;
    this.#buckets = [];
    this.#failers = [];
  }
}

export function slotAt({ window_ms }: Policy, now: number): number {
  return Math.floor((now * BUCKETS) / window_ms);
}

export function mostlyFails({ min_calls, error_rate }: Policy, { calls, failures }: Outcomes): boolean {
  return calls >= min_calls && failures / calls >= error_rate;
}

/** How many of the latest failures `failsForSeveral` needs to see. */
export function failersKept(policy: Policy): number {
  return 8 * failuresOfOthers(policy);
}

/** Whether enough failures are left once those of the party with the most are set aside. */
export function failsForSeveral(policy: Policy, parties: string[]): boolean {
  const counts = new Map<string, number>();
  for (const party of parties) counts.set(party, (counts.get(party) ?? 0) + 1);
  return parties.length - Math.max(0, ...counts.values()) >= failuresOfOthers(policy);
}

/** A cool-down that ends impossibly far ahead began before the clock was set back, so treat it as over. */
export function restLeftMs({ open_ms }: Policy, until: number, now: number): number {
  return until - now > open_ms + CLOCK_SLACK_MS ? 0 : Math.max(until - now, 0);
}

/** How long to tell a caller to wait while another's probe runs. */
export function probeWaitMs({ open_ms }: Policy): number {
  return Math.min(PROBE_WAIT_MS, open_ms);
}

/** How many calls must have failed, beside those of the party with the most. */
export function failuresOfOthers({ min_calls }: Policy): number {
  return Math.min(Math.max(Math.floor(min_calls / 2), 1), 25);
}

function inWindow<Entry extends { slot: number }>(entries: Entry[], slot: number): Entry[] {
  return entries.filter((entry) => entry.slot > slot - BUCKETS && entry.slot <= slot);
}
