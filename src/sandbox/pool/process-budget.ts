import type { Settings } from '../../skill/settings.js';
import type { Skill, Snapshot } from '../../skill/skill.js';
import { GuestProcess } from '../process/guest-process.js';
import type { LaunchOptions, Sandbox } from '../sandbox.js';
import type { Grant, Member } from './member.js';

/** The default of `limits.memory_mb`. A heap limit is fixed at boot, so spares fit only such skills. */
const SPARE_MEMORY_MB = 128;
const SPARES = 2;
/** A new spare waits until no process has been taken for this long, so that its boot slows no call and no growing pool. */
const REFILL_DELAY_MS = 200;

/** A pool, as the budget sees it. */
export interface Claimant {
  /** All pools of one skill have one share of the cap. */
  readonly skillId: string;
  readonly members: readonly Member[];
  /** There may be room now. */
  wake(): void;
}

/** The bounds that a new process must fit, in the order in which they are tried. */
type Bound = 'share' | 'floor' | 'cap';

/** What a starving pool asks for, and the bound that kept it waiting last. */
interface Claim {
  floor: number;
  heldBy: Bound;
}

/** `needed` of these processes must go before a bound has room. */
interface Lack {
  bound: Bound;
  among: Member[];
  needed: number;
}

export function launchOptionsOf(
  { manifest, allowedHosts }: Skill,
  { python }: Snapshot,
  { files }: Settings,
): LaunchOptions {
  return {
    memoryMb: manifest.limits.memory_mb,
    scratchBytes: manifest.filesystem.scratch ? files.scratch_bytes : undefined,
    offline: allowedHosts.length === 0,
    python,
  };
}

/**
 * Every process of the host, under the one cap: who gets the next, who gives one up, and the spares.
 *
 * A process that waits on a nested call is outside the cap, though no more than twice the cap exist in this way. A
 * nested call that finds no room even so gets a process with a floor: one that takes no call less deep than itself. So
 * the deepest waiting call always gets its turn, and each depth adds at most one cap.
 */
export class ProcessBudget {
  readonly #sandbox: Sandbox;
  readonly #settings: () => Settings;
  readonly #holders = new Map<GuestProcess, Claimant | undefined>();
  readonly #spares = new Set<GuestProcess>();
  /** Pools with waiting calls and no process, in order of arrival. They come before any growth. */
  readonly #starving = new Map<Claimant, Claim>();
  #keepSpares: boolean;
  #refill: NodeJS.Timeout | undefined;

  constructor(sandbox: Sandbox, settings: () => Settings, keepSpares: boolean) {
    this.#sandbox = sandbox;
    this.#settings = settings;
    this.#keepSpares = keepSpares;
    this.#refillSoon();
  }

  /** Call this before the first `take` for a snapshot in Python. */
  provePython(executable: string): Promise<void> {
    return this.#sandbox.provePython(executable);
  }

  /** A process for `claimant`, if there is room now. If not, room is being made: ask again. */
  take(claimant: Claimant, options: LaunchOptions, depth = 0): Grant | undefined {
    const starving = !claimant.members.some((member) => member.willTake(depth));
    if (!starving) this.#starving.delete(claimant);
    const fitsSpare = options.memoryMb === SPARE_MEMORY_MB && options.scratchBytes === undefined && !options.python;
    const spares = fitsSpare ? [...this.#spares].filter(({ dying }) => !dying) : [];
    let floor = 0;
    let lack = this.#findLack(claimant, floor, spares.length);
    if (lack && lack.bound !== 'cap' && starving && depth > 0)
      lack = this.#findLack(claimant, (floor = depth), spares.length);
    if (lack) {
      if (starving) this.#starving.set(claimant, { floor, heldBy: lack.bound });
      this.#makeRoom(claimant, lack, starving ? depth : undefined);
      return undefined;
    }
    this.#starving.delete(claimant);
    const guest = spares[0] ?? this.#launch(options);
    this.#spares.delete(guest);
    this.#holders.set(guest, claimant);
    this.#refillSoon();
    return { guest, floor };
  }

  /** Whether `claimant` could have a process with none having to end. */
  hasRoom(claimant: Claimant): boolean {
    return !this.#findLack(claimant, 0, this.#spares.size);
  }

  /** `claimant` has no waiting calls any more. */
  withdraw(claimant: Claimant): void {
    this.#starving.delete(claimant);
  }

  addSpare(): void {
    if (this.#starving.size > 0 || this.#holders.size >= this.#settings().limits.processes) return;
    try {
      this.#spares.add(this.#launch({ memoryMb: SPARE_MEMORY_MB }));
    } catch {
      // The call that needs a process meets the same fault, and reports it.
    }
  }

  /** Ends the processes that belong to no pool, and waits for the pools to end the rest. */
  async close(): Promise<void> {
    this.#keepSpares = false;
    clearTimeout(this.#refill);
    for (const [guest, holder] of this.#holders) if (!holder?.members.length) guest.kill();
    await Promise.all([...this.#holders.keys()].map(({ ended }) => ended));
  }

  /** The first bound that leaves no room for `claimant`, once those that were starving before it have had theirs. */
  #findLack(claimant: Claimant, floor: number, spares: number): Lack | undefined {
    const cap = this.#settings().limits.processes;
    const claims = [...this.#starving];
    const place = claims.findIndex(([other]) => other === claimant);
    const ahead = place === -1 ? claims : claims.slice(0, place);
    const pools = [...new Set(this.#holders.values())].filter((holder) => holder !== undefined);
    const members = pools.flatMap((pool) => pool.members);
    const over = (bound: Bound, among: Member[], needed: number): Lack | undefined =>
      needed > 0 ? { bound, among, needed } : undefined;

    // A quarter is always left to other skills.
    const share = floor === 0 ? Math.max(cap - Math.ceil(cap / 4), 1) : Infinity;
    const kin = pools
      .filter(({ skillId }) => skillId === claimant.skillId)
      .flatMap((pool) => pool.members.filter((member) => member.floor === 0));
    const kinAhead = ahead.filter(([{ skillId }, claim]) => skillId === claimant.skillId && claim.floor === 0).length;
    const level = members.filter((member) => member.floor === floor);
    const levelAhead = ahead.filter(([, claim]) => claim.floor === floor && claim.heldBy !== 'share').length;
    const working = members.filter(({ waitsOnNested }) => !waitsOnNested);
    const counted = this.#holders.size - (members.length - working.length);
    const capAhead = ahead.filter(([, { heldBy }]) => heldBy === 'cap').length;
    return (
      over('share', kin, kin.length + kinAhead + 1 - share) ??
      over('floor', level, level.length + levelAhead + 1 - (floor === 0 ? 2 * cap : cap)) ??
      over('cap', working, counted - spares + capAhead + 1 - cap)
    );
  }

  #launch(options: LaunchOptions): GuestProcess {
    const guest = new GuestProcess(this.#sandbox.launch(options));
    this.#holders.set(guest, undefined);
    void guest.ended.then(() => {
      // A spare that dies by itself is not replaced: the next would most likely die too.
      if (this.#holders.get(guest)) this.#refillSoon();
      this.#holders.delete(guest);
      this.#spares.delete(guest);
      const [next] = this.#starving.keys();
      next?.wake();
    });
    return guest;
  }

  /** Sees to it that enough processes are on their way out, by asking one more to go. */
  #makeRoom(claimant: Claimant, { bound, among, needed }: Lack, starvedDepth: number | undefined): void {
    const leaving = among.filter((member) => member.leaving);
    const spares = bound === 'cap' ? [...this.#spares] : [];
    const goingNow = leaving.filter(({ load }) => load === 0).length + spares.filter(({ dying }) => dying).length;
    if (goingNow >= needed) return;
    const spare = spares.find(({ dying }) => !dying);
    if (spare) return spare.kill();
    const isOfUse = (member: Member): boolean =>
      claimant.members.includes(member) && (starvedDepth === undefined || member.floor <= starvedDepth);
    const others = among.filter((member) => member.serving && !isOfUse(member));
    const [idle] = others.filter(({ load }) => load === 0).sort((a, b) => a.idleSince - b.idleSince);
    if (idle) return idle.retire();
    if (leaving.length >= needed) return;
    const sizeOf = (member: Member): number => this.#holders.get(member.process.guest)?.members.length ?? 0;
    const [ofLargest] = others.sort((a, b) => sizeOf(b) - sizeOf(a));
    if (ofLargest && (starvedDepth !== undefined || sizeOf(ofLargest) > claimant.members.length + 1))
      ofLargest.retire();
  }

  #refillSoon(): void {
    if (!this.#keepSpares) return;
    clearTimeout(this.#refill);
    this.#refill = setTimeout(() => {
      this.#refill = undefined;
      for (let missing = SPARES - this.#spares.size; missing > 0; missing--) this.addSpare();
    }, REFILL_DELAY_MS).unref();
  }
}
