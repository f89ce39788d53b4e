import type { Outcomes, SharedState } from '../store/shared-state.js';
import { BUCKETS, Circuit, mostlyFails, type Outcome, type Policy, probeWaitMs, slotAt } from './circuit.js';

const SEND_EVERY_MS = 50;

/** Reports how an attempt ended. Gives true where that opened the circuit. */
export type Leave = (outcome: Outcome) => Promise<boolean> | boolean;

/**
 * One circuit for all nodes. A closed one is known from memory and successes are sent in batches, so only a failure or
 * a probe waits for Redis. While Redis is down, the inherited circuit judges from this node's calls.
 */
export class SharedCircuit extends Circuit {
  readonly #policy: Policy;
  readonly #shared: SharedState;
  readonly #version: string;
  readonly #name: string;
  #unsentSuccesses = 0;
  #timer: NodeJS.Timeout | undefined;

  /**
   * `version` names the skill's version, and `state` what it is made of. A node that leaves the skill to workers knows no
   * state. Its circuit is only looked at, and shows the version's latest opening.
   */
  constructor(policy: Policy, shared: SharedState, version: string, state?: string) {
    super(policy);
    this.#policy = policy;
    this.#shared = shared;
    this.#version = version;
    this.#name = state === undefined ? version : `${version}:${state}`;
  }

  override refuses(now: number): boolean {
    return super.refuses(now) || now < (this.#restsUntil ?? 0);
  }

  override retryAfterMs(now: number): number {
    if (super.refuses(now)) return super.retryAfterMs(now);
    const restMs = (this.#restsUntil ?? 0) - now;
    return restMs > 0 ? restMs : probeWaitMs(this.#policy);
  }

  /** Gives nothing for an attempt that is refused. */
  async admit(): Promise<{ probe: boolean; leave: Leave } | undefined> {
    if (this.refuses(Date.now())) return undefined;
    if (this.isOpen) return this.#probeAlone();
    if (this.#restsUntil === undefined) return { probe: false, leave: (outcome) => this.#count(outcome) };
    const { permits, openCircuits } = this.#shared;
    let giveBack: (() => void) | undefined;
    try {
      giveBack = await permits.take(`probe:${this.#name}`, 1);
      // Another node's probe may just have ended.
      const until = await openCircuits.fetch(this.#name);
      const held = giveBack;
      if (held && until !== undefined && until <= Date.now())
        return { probe: true, leave: (outcome) => this.#endProbe(outcome).finally(held) };
      giveBack?.();
      return until === undefined ? await this.admit() : undefined;
    } catch {
      giveBack?.();
      return { probe: false, leave: (outcome) => this.#countAlone(outcome) };
    }
  }

  get #restsUntil(): number | undefined {
    return this.#shared.openCircuits.get(this.#name);
  }

  #count(outcome: Outcome): Promise<boolean> | boolean {
    if (outcome === 'neither' || this.#restsUntil !== undefined) return false;
    if (outcome === 'failure') return this.#countFailure().catch(() => this.#countAlone(outcome));
    this.#unsentSuccesses++;
    this.#timer ??= setTimeout(() => void this.#send(0).catch(() => {}), SEND_EVERY_MS).unref();
    // It needs to know of successes, should it have to judge.
    return this.#countAlone(outcome);
  }

  async #countFailure(): Promise<boolean> {
    if (!mostlyFails(this.#policy, await this.#send(1))) return false;
    const { openCircuits } = this.#shared;
    const until = Date.now() + this.#policy.open_ms;
    const opened = await openCircuits.add(this.#name, until);
    if (opened) openCircuits.set(this.#version, until).catch(() => {});
    return opened;
  }

  #send(failures: number): Promise<Outcomes> {
    const calls = this.#unsentSuccesses + failures;
    clearTimeout(this.#timer);
    [this.#unsentSuccesses, this.#timer] = [0, undefined];
    const window = { slot: slotAt(this.#policy, Date.now()), slots: BUCKETS, ms: this.#policy.window_ms };
    return this.#shared.countOutcomes(this.#name, { calls, failures }, window);
  }

  async #endProbe(outcome: Outcome): Promise<boolean> {
    if (outcome === 'neither') return false;
    const until = outcome === 'failure' ? Date.now() + this.#policy.open_ms : undefined;
    await Promise.allSettled([
      this.#shared.forgetOutcomes(this.#name),
      ...[this.#name, this.#version].map((name) => this.#shared.openCircuits.set(name, until)),
    ]);
    return false;
  }

  #countAlone(outcome: Outcome): boolean {
    const wasOpen = this.isOpen;
    this.leave('normal', outcome, Date.now());
    return this.isOpen && !wasOpen;
  }

  #probeAlone(): { probe: boolean; leave: Leave } {
    this.enter(Date.now());
    const leave = (outcome: Outcome): boolean => {
      this.leave('probe', outcome, Date.now());
      return false;
    };
    return { probe: true, leave };
  }
}
