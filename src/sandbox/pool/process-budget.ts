import { availableParallelism } from 'node:os';
import { LEAST_PROCESSES, PROCESS_MEMORY_BYTES } from '../../config/process-cap.js';
import type { Settings } from '../../config/settings.js';
import type { Log } from '../../core/log.js';
import type { Skill, Snapshot } from '../../core/skill.js';
import { GuestProcess } from '../process/guest-process.js';
import type { LaunchOptions, Sandbox } from '../sandbox.js';
import { Churn } from './churn.js';
import type { Grant, Member } from './pooled-process.js';
import { type Claim, type Claimant, findLack, type Lack } from './room.js';

/** The default of `limits.memory_mb`. A heap limit is fixed at boot, so spares fit only such skills. */
const SPARE_MEMORY_MB = 128;
const SPARES = 2;
/** A new spare waits until no process has been taken for this long, so that its boot slows no call and no growing pool. */
const REFILL_DELAY_MS = 200;
/** More boots at once would only delay each other, until some ran out of time. */
const MAX_BOOTS = Math.max(availableParallelism() * 2, 8);
const QUIET_MS = 5000;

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
  readonly #churn: Churn;
  #booting = 0;
  #keepSpares: boolean;
  #refill: NodeJS.Timeout | undefined;

  constructor(sandbox: Sandbox, settings: () => Settings, keepSpares: boolean, log: Log) {
    this.#churn = new Churn(log);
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
    else if (depth === 0 && this.#isFarBack(claimant)) {
      this.#starving.set(claimant, { floor: 0, heldBy: 'share' });
      return undefined;
    }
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
    if (spares.length === 0 && !this.#mayBoot(claimant)) {
      if (starving) this.#starving.set(claimant, { floor, heldBy: 'boots' });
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

  /** Says why calls wait, if it is for processes that others hold. It names nobody, since any caller may read it. */
  describeLack(claimant: Claimant): string | undefined {
    const lack = this.#findLack(claimant, 0, this.#spares.size);
    if (!lack || claimant.members.length * 2 >= lack.among.length) return undefined;
    const ofSkill = lack.among.filter(({ process }) => this.#holders.get(process.guest)?.skillId === claimant.skillId);
    const who = ofSkill.length * 2 > lack.among.length ? 'Other callers' : 'Calls to other skills';
    return `${who} hold most of the server's sandbox processes (limits.processes), and none came free.`;
  }

  /** `claimant` has no waiting calls any more. */
  withdraw(claimant: Claimant): void {
    this.#starving.delete(claimant);
  }

  addSpare(): void {
    if (this.#starving.size > 0 || this.#holders.size >= this.#cap()) return;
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

  /** Fewer than `limits.processes` where the processes are too large for that many to fit in memory. */
  #cap(): number {
    const { processes } = this.#settings().limits;
    let bytes = 0;
    for (const { confined } of this.#holders.keys()) bytes += confined.heldBytes ?? 0;
    const free = Math.floor((PROCESS_MEMORY_BYTES - bytes) / Math.max(bytes / (this.#holders.size || 1), 1));
    return Math.min(processes, Math.max(this.#holders.size + free, LEAST_PROCESSES));
  }

  #findLack(claimant: Claimant, floor: number, spares: number): Lack | undefined {
    const claims = [...this.#starving];
    const place = claims.findIndex(([other]) => other === claimant);
    return findLack(claimant, floor, {
      cap: this.#cap(),
      pools: [...new Set(this.#holders.values())].filter((holder) => holder !== undefined),
      processes: this.#holders.size - spares,
      ahead: place === -1 ? claims : claims.slice(0, place),
    });
  }

  /** Whether so many callers of its skill came first that there is no use in looking for room. */
  #isFarBack(claimant: Claimant): boolean {
    let ahead = 0;
    for (const other of this.#starving.keys()) {
      if (other === claimant) break;
      if (other.skillId === claimant.skillId && ++ahead >= MAX_BOOTS) return true;
    }
    return false;
  }

  /** A skill's first process never waits for the boots of others. */
  #mayBoot({ skillId }: Claimant): boolean {
    return this.#booting < MAX_BOOTS || ![...this.#holders.values()].some((holder) => holder?.skillId === skillId);
  }

  #launch(options: LaunchOptions): GuestProcess {
    const guest = new GuestProcess(this.#sandbox.launch(options));
    this.#holders.set(guest, undefined);
    this.#booting++;
    void guest.booted.then(() => this.#booting--);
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
    const sizeOf = (member: Member): number => this.#holders.get(member.process.guest)?.members.length ?? 0;
    const idle = others.filter(({ load }) => load === 0).sort((a, b) => a.idleSince - b.idleSince);
    const extra = idle.find((member) => sizeOf(member) > 1);
    if (extra) return extra.retire();
    // A pool that is being served does not grow at the cost of another's only process, unless that has gone quiet.
    const needy = starvedDepth !== undefined;
    const [oldest] = idle;
    if (oldest && (needy || performance.now() - oldest.idleSince > QUIET_MS)) return this.#evict(oldest);
    if (leaving.length >= needed) return;
    const [ofLargest] = others.sort((a, b) => sizeOf(b) - sizeOf(a));
    if (ofLargest && (needy || sizeOf(ofLargest) > claimant.members.length + 1)) this.#evict(ofLargest);
  }

  #evict(member: Member): void {
    const holder = this.#holders.get(member.process.guest);
    const cap = this.#cap();
    if (holder?.members.length === 1) this.#churn.record(holder.skillId, cap, cap < this.#settings().limits.processes);
    member.retire();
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
