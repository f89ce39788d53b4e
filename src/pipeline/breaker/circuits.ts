import { type Caller, type Owner, ownerOf } from '../../core/caller.js';
import type { Admission, Circuit, Policy } from './circuit.js';

/** The limit for each of two generations of circuits. A caller whose circuit is evicted starts with a closed one. */
const CALLERS_KEPT = 1000;

/** The circuits of one skill version: one for all callers, and one for each. */
export class Circuits {
  readonly forAll: Circuit;
  readonly #policy: Policy;
  readonly #create: (owner?: Owner) => Circuit;
  #recent = new Map<Owner, Circuit>();
  #older = new Map<Owner, Circuit>();
  #lastOpened: Circuit | undefined;
  /** By each caller's circuit, when its last attempt ended, if that succeeded. */
  readonly #servedAt = new WeakMap<Circuit, number>();
  /** On the clock of `performance.now()`. */
  #lastSuccess: { owner: Owner | undefined; at: number } = { owner: undefined, at: 0 };

  constructor(policy: Policy, create: (owner?: Owner) => Circuit) {
    this.#policy = policy;
    this.#create = create;
    this.forAll = create();
  }

  of(owner: Owner): Circuit {
    let circuit = this.#recent.get(owner);
    if (circuit) return circuit;
    circuit = this.#older.get(owner) ?? this.#create(owner);
    if (this.#recent.size >= CALLERS_KEPT) [this.#older, this.#recent] = [this.#recent, new Map()];
    this.#recent.set(owner, circuit);
    return circuit;
  }

  /** Without a caller: whether it refuses everybody who has called of late, as it does when an only caller meets an outage. */
  refuses(now: number, caller?: Caller): boolean {
    if (this.forAll.refuses(now) && !(caller && this.#isServed(ownerOf(caller)))) return true;
    return (caller ? this.of(ownerOf(caller)) : this.#lastOpened)?.refuses(now) ?? false;
  }

  /**
   * For when the circuit for all refuses. A burst of bad inputs looks like an outage, and a caller whose calls were
   * succeeding can tell them apart. So it may probe at once, until it fails too.
   */
  admitServed(owner: Owner): Admission | undefined {
    if (!this.#isServed(owner)) return undefined;
    const leave: Admission['leave'] = async (outcome) => {
      if (outcome === 'success') await this.forAll.reset();
      return false;
    };
    return { probe: true, leave };
  }

  noteFailure(owner: Owner): void {
    this.#servedAt.delete(this.of(owner));
  }

  noteSuccess(owner: Owner): void {
    this.#lastSuccess.owner = owner;
    this.#lastSuccess.at = performance.now();
    this.#servedAt.set(this.of(owner), Date.now());
    this.#lastOpened = undefined;
  }

  noteOpened(owner: Owner): void {
    if (!this.servesOthers(owner)) this.#lastOpened = this.of(owner);
  }

  /** Whether the skill's latest success was another caller's, and is recent. */
  servesOthers(owner: Owner): boolean {
    const { owner: served, at } = this.#lastSuccess;
    const { window_ms, open_ms } = this.#policy;
    return served !== undefined && served !== owner && performance.now() - at < window_ms + open_ms;
  }

  #isServed(owner: Owner): boolean {
    return Math.abs(Date.now() - (this.#servedAt.get(this.of(owner)) ?? -Infinity)) < this.#policy.window_ms;
  }
}

/** Who counts as one among several callers. Anyone can invent session ids, so all anonymous callers are one. */
export function partyOf({ id, tenant, anonymous }: Caller): string {
  return anonymous ? '' : ownerOf({ id, ...(tenant !== undefined && { tenant }) });
}
