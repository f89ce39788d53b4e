import type { Settings } from '../../skill/settings.js';
import { GuestProcess } from '../process/guest-process.js';
import type { Sandbox } from '../sandbox.js';
import type { Member } from './member.js';

/** The default of `limits.memory_mb`. A heap limit is fixed at boot, so spares fit only such skills. */
const SPARE_MEMORY_MB = 128;
const SPARES = 2;
/** A new spare waits, so that its boot does not slow the call that took the last one. */
const REFILL_DELAY_MS = 100;

/** A pool, as the budget sees it. */
export interface Claimant {
  readonly members: readonly Member[];
  /** There may be room now. */
  wake(): void;
}

/** Every process of the host, under the one cap: who gets the next, who gives one up, and the spares. */
export class ProcessBudget {
  readonly #sandbox: Sandbox;
  readonly #settings: () => Settings;
  readonly #holders = new Map<GuestProcess, Claimant | undefined>();
  readonly #spares = new Set<GuestProcess>();
  /** Pools with waiting calls and no process, in order of arrival. They come before any growth. */
  readonly #starving = new Set<Claimant>();
  #keepSpares: boolean;
  #refill: NodeJS.Timeout | undefined;

  constructor(sandbox: Sandbox, settings: () => Settings, keepSpares: boolean) {
    this.#sandbox = sandbox;
    this.#settings = settings;
    this.#keepSpares = keepSpares;
    this.#refillSoon();
  }

  /** A process for `claimant`, if there is room now. If not, room is being made: ask again. */
  take(claimant: Claimant, memoryMb: number): GuestProcess | undefined {
    const cap = this.#settings().limits.processes;
    const starving = claimant.members.every((member) => member.leaving);
    if (starving) this.#starving.add(claimant);
    else this.#starving.delete(claimant);
    // A quarter is always left to other skills.
    if (claimant.members.length >= Math.max(cap - Math.ceil(cap / 4), 1)) return undefined;
    const ahead = starving ? this.#placeOf(claimant) : this.#starving.size;
    const spares = memoryMb === SPARE_MEMORY_MB ? [...this.#spares].filter(({ dying }) => !dying) : [];
    if (ahead >= spares.length + Math.max(cap - this.#holders.size, 0)) {
      this.#makeRoom(claimant, ahead + 1, starving);
      return undefined;
    }
    this.#starving.delete(claimant);
    const guest = spares[0] ?? this.#launch(memoryMb);
    this.#spares.delete(guest);
    this.#holders.set(guest, claimant);
    this.#refillSoon();
    return guest;
  }

  /** `claimant` has no waiting calls any more. */
  withdraw(claimant: Claimant): void {
    this.#starving.delete(claimant);
  }

  addSpare(): void {
    if (this.#starving.size > 0 || this.#holders.size >= this.#settings().limits.processes) return;
    try {
      this.#spares.add(this.#launch(SPARE_MEMORY_MB));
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

  #placeOf(claimant: Claimant): number {
    return [...this.#starving].indexOf(claimant);
  }

  #launch(memoryMb: number): GuestProcess {
    const guest = new GuestProcess(this.#sandbox.launch({ memoryMb }));
    this.#holders.set(guest, undefined);
    void guest.ended.then(() => {
      // A spare that dies by itself is not replaced: the next would most likely die too.
      if (this.#holders.get(guest)) this.#refillSoon();
      this.#holders.delete(guest);
      this.#spares.delete(guest);
      const [next] = this.#starving;
      next?.wake();
    });
    return guest;
  }

  /** Sees to it that `needed` processes are on their way out, by asking one more to go. */
  #makeRoom(claimant: Claimant, needed: number, starving: boolean): void {
    const members = [...new Set(this.#holders.values())].flatMap((holder) => holder?.members ?? []);
    const leaving = members.filter((member) => member.leaving);
    const spares = [...this.#spares];
    const goingNow = leaving.filter(({ load }) => load === 0).length + spares.filter(({ dying }) => dying).length;
    if (goingNow >= needed) return;
    const spare = spares.find(({ dying }) => !dying);
    if (spare) return spare.kill();
    const others = members.filter((member) => member.serving && !claimant.members.includes(member));
    const [idle] = others.filter(({ load }) => load === 0).sort((a, b) => a.idleSince - b.idleSince);
    if (idle) return idle.retire();
    if (leaving.length >= needed) return;
    const sizeOf = (member: Member): number => this.#holders.get(member.process.guest)?.members.length ?? 0;
    const [ofLargest] = others.sort((a, b) => sizeOf(b) - sizeOf(a));
    if (ofLargest && (starving || sizeOf(ofLargest) > claimant.members.length + 1)) ofLargest.retire();
  }

  #refillSoon(): void {
    if (!this.#keepSpares || this.#refill) return;
    this.#refill = setTimeout(() => {
      this.#refill = undefined;
      for (let missing = SPARES - this.#spares.size; missing > 0; missing--) this.addSpare();
    }, REFILL_DELAY_MS).unref();
  }
}
