import { hash } from 'node:crypto';
import {
  type Admission,
  BUCKETS,
  Circuit,
  type Failer,
  failersKept,
  failsForSeveral,
  mostlyFails,
  type Outcome,
  type Outcomes,
  type Policy,
  probeWaitMs,
  restLeftMs,
  slotAt,
} from '../../../pipeline/breaker/circuit.js';
import type { ClusterState } from './cluster-state.js';

const SEND_EVERY_MS = 50;

/**
 * One circuit for all nodes. A closed one is known from memory and successes are sent in batches, so only a failure or
 * a probe waits for Redis. While Redis is down, the inherited circuit judges from this node's calls.
 */
export class SharedCircuit extends Circuit {
  readonly #policy: Policy;
  readonly #shared: ClusterState;
  readonly #shownAs: string | undefined;
  readonly #name: string;
  #unsentSuccesses = 0;
  #timer: NodeJS.Timeout | undefined;

  /** Its openings are also marked under `shownAs`, for the nodes that leave the skill to workers and so lack `name`. */
  constructor(policy: Policy, shared: ClusterState, name: string, shownAs?: string) {
    super(policy);
    this.#policy = policy;
    this.#shared = shared;
    this.#name = name;
    this.#shownAs = shownAs;
  }

  override refuses(now: number): boolean {
    return super.refuses(now) || this.#restLeftMs(now) > 0;
  }

  override retryAfterMs(now: number): number {
    if (super.refuses(now)) return super.retryAfterMs(now);
    const restMs = this.#restLeftMs(now);
    return restMs > 0 ? restMs : probeWaitMs(this.#policy);
  }

  override async admit(): Promise<Admission | undefined> {
    if (this.refuses(Date.now())) return undefined;
    if (this.isOpen) return super.admit();
    if (this.#restsUntil === undefined)
      return { probe: false, leave: (outcome, failer) => this.#count(outcome, failer) };
    const { permits, openCircuits } = this.#shared;
    let giveBack: (() => void) | undefined;
    try {
      giveBack = await permits.take(`probe:${this.#name}`, 1);
      // Another node's probe may just have ended.
      const until = await openCircuits.fetch(this.#name);
      const held = giveBack;
      if (held && until !== undefined && restLeftMs(this.#policy, until, Date.now()) === 0)
        return { probe: true, leave: (outcome) => this.#endProbe(outcome).finally(held) };
      giveBack?.();
      return until === undefined ? await this.admit() : undefined;
    } catch {
      giveBack?.();
      return { probe: false, leave: (outcome, failer) => this.#countAlone(outcome, failer) };
    }
  }

  override async trip(): Promise<void> {
    await this.#endProbe('failure');
  }

  override async reset(): Promise<void> {
    await Promise.all([super.reset(), this.#endProbe('success')]);
  }

  #restLeftMs(now: number): number {
    return restLeftMs(this.#policy, this.#restsUntil ?? 0, now);
  }

  get #restsUntil(): number | undefined {
    return this.#shared.openCircuits.get(this.#name);
  }

  #count(outcome: Outcome, failer: Failer | undefined): Promise<boolean> | boolean {
    if (outcome === 'neither' || this.#restsUntil !== undefined) return false;
    if (outcome === 'failure') return this.#countFailure(failer).catch(() => this.#countAlone(outcome, failer));
    this.#unsentSuccesses++;
    this.#timer ??= setTimeout(() => void this.#send(0).catch(() => {}), SEND_EVERY_MS).unref();
    // The local circuit records successes too, in case it has to take over.
    return this.#countAlone(outcome);
  }

  async #countFailure(failer: Failer | undefined): Promise<boolean> {
    const [outcomes, several] = await Promise.all([this.#send(1), !failer || this.#noteFailer(failer)]);
    if (!several || !mostlyFails(this.#policy, outcomes)) return false;
    const { openCircuits } = this.#shared;
    const until = Date.now() + this.#policy.open_ms;
    const opened = await openCircuits.add(this.#name, until);
    if (opened && this.#shownAs) openCircuits.set(this.#shownAs, until).catch(() => {});
    return opened;
  }

  async #noteFailer({ party, calls }: Failer): Promise<boolean> {
    const window = { keep: failersKept(this.#policy), ms: this.#policy.window_ms };
    return failsForSeveral(
      this.#policy,
      await this.#shared.noteFailer(this.#name, { party: hash('sha256', party, 'base64url'), calls }, window),
    );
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
      ...[this.#name, this.#shownAs].map((name) => name && this.#shared.openCircuits.set(name, until)),
    ]);
    return false;
  }

  #countAlone(outcome: Outcome, failer?: Failer): boolean {
    const wasOpen = this.isOpen;
    this.leave('normal', outcome, Date.now(), failer);
    return this.isOpen && !wasOpen;
  }
}
