import { availableParallelism } from 'node:os';
import { LEAST_PROCESSES, PROCESS_MEMORY_BYTES, processMemory } from '../../config/process-cap.js';
import type { Settings } from '../../config/settings.js';
import type { Log } from '../../core/log.js';
import type { Seal } from '../../core/seal.js';
import type { Skill, Snapshot } from '../../core/skill.js';
import type { FolderSet } from '../folders/folder-set.js';
import { GuestProcess } from '../process/guest-process.js';
import type { LaunchOptions, Sandbox } from '../sandbox.js';
import { ChurnWarning } from './churn.js';
import type { Allocation, PooledProcess } from './pooled-process.js';
import { type ProcessRequest, type BudgetedPool, findShortage, type Shortage } from './capacity.js';
import { compareSpares, fitsSpare, SPARE_MEMORY_MB, takesSockets, wantedSpares } from './spares.js';

/** Spares are replaced only after this quiet time, so that their boot does not slow calls or a growing pool. */
const REFILL_DELAY_MS = 200;
/** More boots at once would only delay each other, until some ran out of time. */
const MAX_BOOTS = Math.max(availableParallelism() * 2, 8);
const QUIET_MS = 5000;

export function launchOptionsOf(
  { manifest, allowedHosts }: Skill,
  { python }: Snapshot,
  { files }: Settings,
  folders?: FolderSet,
  seal?: Seal,
): LaunchOptions {
  return {
    memoryMb: manifest.limits.memory_mb,
    scratchBytes: manifest.filesystem.scratch ? files.scratch_bytes : undefined,
    folders: folders?.list,
    offline: allowedHosts.length === 0,
    takesSockets: takesSockets(allowedHosts),
    python,
    programs: manifest.programs && { allowedHosts, connectTimeoutMs: manifest.network_policy.timeout_ms, seal },
  };
}

/**
 * Keeps all sandbox processes under one cap. It decides which pool gets the next process and which gives one up, and
 * it keeps spare processes booted.
 *
 * Nested calls must not deadlock. A process that waits on a nested call does not count toward the cap, up to twice the
 * cap in all. If a nested call still finds no room, it gets a process with a `minDepth`, which takes only calls nested
 * at least that deep. So the deepest waiting call always runs, and each depth adds at most one cap of processes.
 */
export class ProcessBudget {
  readonly #sandbox: Sandbox;
  readonly #settings: () => Settings;
  readonly #holders = new Map<GuestProcess, BudgetedPool | undefined>();
  readonly #spares = new Set<GuestProcess>();
  /** Pools with waiting calls and no process, in order of arrival. They go before pools that only want to grow. */
  readonly #starving = new Map<BudgetedPool, ProcessRequest>();
  readonly #churn: ChurnWarning;
  readonly #heldBytes = (): number => {
    let bytes = 0;
    for (const { confined } of this.#holders.keys()) bytes += confined.heldBytes ?? 0;
    return bytes;
  };
  readonly #stopTracking = processMemory.track(this.#heldBytes);
  #wantedSpares = wantedSpares([]);
  #booting = 0;
  #keepSpares: boolean;
  #refill: NodeJS.Timeout | undefined;

  constructor(sandbox: Sandbox, settings: () => Settings, keepSpares: boolean, log: Log) {
    this.#churn = new ChurnWarning(log);
    this.#sandbox = sandbox;
    this.#settings = settings;
    this.#keepSpares = keepSpares;
    this.#refillSoon();
  }

  /** Call this before the first `take` for a snapshot in Python. */
  provePython(executable: string): Promise<void> {
    return this.#sandbox.provePython(executable);
  }

  /** Call this before the first `take` for a skill with programs. Rejects if one of them is missing. */
  async requirePrograms(names: readonly string[]): Promise<void> {
    const programs = await this.#sandbox.openPrograms();
    for (const name of names) programs.find(name);
  }

  /** Allocates a process if there is room now. If not, it starts making room, and the pool must ask again. */
  take(requester: BudgetedPool, options: LaunchOptions, depth = 0): Allocation | undefined {
    const starving = !requester.members.some((member) => member.willTake(depth));
    if (!starving) this.#starving.delete(requester);
    else if (depth === 0 && this.#isFarBackInQueue(requester)) {
      this.#starving.set(requester, { minDepth: 0, heldBy: 'share' });
      return undefined;
    }
    const spares = [...this.#spares].filter((spare) => fitsSpare(options, spare, this.#keepSpares));
    let minDepth = 0;
    let shortage = this.#findShortage(requester, minDepth, spares.length);
    if (shortage && shortage.bound !== 'cap' && starving && depth > 0)
      shortage = this.#findShortage(requester, (minDepth = depth), spares.length);
    if (shortage) {
      if (starving) this.#starving.set(requester, { minDepth, heldBy: shortage.bound });
      this.#makeRoom(requester, shortage, starving ? depth : undefined);
      return undefined;
    }
    if (spares.length === 0 && !this.#mayBoot(requester)) {
      if (starving) this.#starving.set(requester, { minDepth, heldBy: 'boots' });
      return undefined;
    }
    this.#starving.delete(requester);
    const guest = spares[0] ?? this.#launch(options);
    this.#spares.delete(guest);
    this.#holders.set(guest, requester);
    this.#refillSoon();
    return { guest, minDepth };
  }

  /** Whether `requester` could have a process without another having to end. */
  hasRoom(requester: BudgetedPool): boolean {
    return !this.#findShortage(requester, 0, this.#spares.size);
  }

  /** Says why calls wait, if it is for processes that others hold. It names nobody, since any caller may read it. */
  describeShortage(requester: BudgetedPool): string | undefined {
    const shortage = this.#findShortage(requester, 0, this.#spares.size);
    if (!shortage || requester.members.length * 2 >= shortage.among.length) return undefined;
    const ofSkill = shortage.among.filter(
      ({ process }) => this.#holders.get(process.guest)?.skillId === requester.skillId,
    );
    const who = ofSkill.length * 2 > shortage.among.length ? 'Other callers' : 'Calls to other skills';
    return `${who} hold most of the server's sandbox processes (limits.processes), and none came free.`;
  }

  /** `requester` has no waiting calls any more. */
  withdraw(requester: BudgetedPool): void {
    this.#starving.delete(requester);
  }

  /** Keeps the kinds of spare that these skills can use. */
  expect(skills: Iterable<Skill>): void {
    const before = this.#wantedSpares;
    this.#wantedSpares = wantedSpares(skills);
    if (!this.#keepSpares || before.join() === this.#wantedSpares.join()) return;
    // The first call may come at once.
    if (this.#wantedSpares.includes(true) && !before.includes(true)) this.addSpare(true);
    this.#refillSoon();
  }

  addSpare(withSockets = false): void {
    if (this.#starving.size > 0 || this.#holders.size >= this.#cap()) return;
    try {
      this.#spares.add(this.#launch({ memoryMb: SPARE_MEMORY_MB, takesSockets: withSockets }));
    } catch {
      // The call that needs a process meets the same fault, and reports it.
    }
  }

  /** Ends the processes that belong to no pool, and waits for the pools to end the rest. */
  async close(): Promise<void> {
    this.#keepSpares = false;
    this.#stopTracking();
    clearTimeout(this.#refill);
    for (const [guest, holder] of this.#holders) if (!holder?.members.length) guest.kill();
    await Promise.all([...this.#holders.keys()].map(({ ended }) => ended));
  }

  /** Fewer than `limits.processes` where the processes are too large for that many to fit in memory. */
  #cap(): number {
    const { processes } = this.#settings().limits;
    const bytes = this.#heldBytes();
    const freeBytes = PROCESS_MEMORY_BYTES - bytes - processMemory.total(this.#heldBytes);
    const free = Math.floor(freeBytes / Math.max(bytes / (this.#holders.size || 1), 1));
    return Math.min(processes, Math.max(this.#holders.size + free, LEAST_PROCESSES));
  }

  #findShortage(requester: BudgetedPool, minDepth: number, spares: number): Shortage | undefined {
    const requests = [...this.#starving];
    const place = requests.findIndex(([other]) => other === requester);
    return findShortage(requester, minDepth, {
      cap: this.#cap(),
      pools: [...new Set(this.#holders.values())].filter((holder) => holder !== undefined),
      processes: this.#holders.size - spares,
      ahead: place === -1 ? requests : requests.slice(0, place),
    });
  }

  /** Whether so many callers of the same skill are ahead that looking for room would be wasted work. */
  #isFarBackInQueue(requester: BudgetedPool): boolean {
    let ahead = 0;
    for (const other of this.#starving.keys()) {
      if (other === requester) break;
      if (other.skillId === requester.skillId && ++ahead >= MAX_BOOTS) return true;
    }
    return false;
  }

  /** A skill's first process never waits for the boots of others. */
  #mayBoot({ skillId }: BudgetedPool): boolean {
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

  /** Ends or retires one more process, unless enough are already ending. */
  #makeRoom(requester: BudgetedPool, { bound, among, needed }: Shortage, starvedDepth: number | undefined): void {
    const leaving = among.filter((member) => member.leaving);
    const spares = bound === 'cap' ? [...this.#spares] : [];
    const goingNow = leaving.filter(({ load }) => load === 0).length + spares.filter(({ dying }) => dying).length;
    if (goingNow >= needed) return;
    const spare = spares.find(({ dying }) => !dying);
    if (spare) return spare.kill();
    const isOfUse = (member: PooledProcess): boolean =>
      requester.members.includes(member) && (starvedDepth === undefined || member.minDepth <= starvedDepth);
    const others = among.filter((member) => member.serving && !isOfUse(member));
    const sizeOf = (member: PooledProcess): number => this.#holders.get(member.process.guest)?.members.length ?? 0;
    const idle = others.filter(({ load }) => load === 0).sort((a, b) => a.idleSince - b.idleSince);
    const extra = idle.find((member) => sizeOf(member) > 1);
    if (extra) return extra.retire();
    // A pool that already has a process may evict another pool's only one only after that has been idle a while.
    const starving = starvedDepth !== undefined;
    const [oldest] = idle;
    if (oldest && (starving || performance.now() - oldest.idleSince > QUIET_MS)) return this.#evict(oldest);
    if (leaving.length >= needed) return;
    const [ofLargest] = others.sort((a, b) => sizeOf(b) - sizeOf(a));
    if (ofLargest && (starving || sizeOf(ofLargest) > requester.members.length + 1)) this.#evict(ofLargest);
  }

  #evict(member: PooledProcess): void {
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
      const { missing, unwanted } = compareSpares(this.#wantedSpares, this.#spares);
      for (const spare of unwanted) spare.kill();
      for (const withSockets of missing) this.addSpare(withSockets);
    }, REFILL_DELAY_MS).unref();
  }
}
