import type { Call } from '../../core/call.js';
import type { Json } from '../../core/json.js';
import type { GuestProcess } from '../process/guest-process.js';
import { AHEAD_MS } from '../process/next-calls.js';
import { type Assignment, type ProcessOwner, SkillProcess } from '../process/skill-process.js';
import { ComputeGauge } from './compute-gauge.js';

/** A call that would begin sooner than this stays with a hot process, since to wake another takes as long. */
export const SOON_MS = 0.5;
/** A call that has timed out must have no successor in its process. Those give up long before this. */
const LEAST_TIMEOUT_MS = 1000;

export interface Allocation {
  guest: GuestProcess;
  minDepth: number;
}

/** A process as a pool sees it: how many more calls it takes, and when it retires. */
export class PooledProcess {
  readonly process: SkillProcess;
  readonly loaded: Promise<void>;
  /** It takes only calls nested at least this deep. Above 0, it was started to keep nested calls from deadlocking. */
  readonly minDepth: number;
  /** For a process whose calls overlap. */
  readonly compute: ComputeGauge | undefined;
  readonly #assignment: Assignment;
  /** It runs one call at a time, and needs nothing from the host between two. */
  readonly #queuesCalls: boolean;
  /** Slots reserved for calls that have not been sent yet. */
  #reserved = 0;
  #exclusive = false;
  #retiring = false;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor({ guest, minDepth }: Allocation, assignment: Assignment, owner: ProcessOwner) {
    this.minDepth = minDepth;
    this.#assignment = assignment;
    this.process = new SkillProcess(guest, assignment, {
      rerun: (call, failure) => owner.rerun(call, failure),
      onLeave: (ms) => {
        this.compute?.record(performance.now());
        this.#handleIdle();
        owner.onLeave(ms);
      },
    });
    const { limits, timeout_ms } = assignment.skill.manifest;
    this.compute = limits.calls_per_process > 1 ? new ComputeGauge(guest.confined.child.pid) : undefined;
    const isPlainNode = !assignment.snapshot.python && !guest.confined.tree && !this.process.sweeper;
    this.#queuesCalls = isPlainNode && limits.calls_per_process === 1 && timeout_ms >= LEAST_TIMEOUT_MS;
    this.loaded = this.process.load().then(() => this.#handleIdle());
    void guest.ended.then(() => clearTimeout(this.#idleTimer));
  }

  get load(): number {
    const { size, next } = this.process.attempts;
    return size + next.size + this.#reserved;
  }

  /** How many of the calls that it holds would begin sooner in another process. */
  get backlog(): number {
    const { next } = this.process.attempts;
    return next.fits(next.size, SOON_MS) ? 0 : next.size;
  }

  /** Whether a call that has a slot can still be sent. None may be queued behind a call that was told to stop. */
  get mayRun(): boolean {
    return !this.process.guest.dying && !(this.#queuesCalls && this.process.attempts.stopping > 0);
  }

  get idleSince(): number {
    return this.process.attempts.idleSince;
  }

  /** It takes no new calls: it is retiring, dying, or waiting for a call that was told to stop. */
  get leaving(): boolean {
    return this.#retiring || this.process.guest.dying || this.process.attempts.stopping > 0;
  }

  get serving(): boolean {
    return this.process.phase === 'serving' && !this.leaving && !this.process.attempts.blocked;
  }

  get starting(): boolean {
    return this.process.phase === 'loading' && !this.leaving;
  }

  get waitsOnNested(): boolean {
    return this.process.attempts.waitsOnNested;
  }

  /** Whether a call of this depth can safely wait for this process, which may itself be waiting for that call. */
  willTake(depth: number): boolean {
    if (this.process.attempts.blocked) return false;
    if (depth < this.minDepth || (this.leaving && this.process.phase !== 'loading')) return false;
    return depth === 0 || !this.waitsOnNested;
  }

  hasRoom(alone: boolean, depth: number): boolean {
    if (depth < this.minDepth) return false;
    const { load } = this;
    if (load === 0) return true;
    if (alone || this.#exclusive) return false;
    return load < this.process.memory.limit(this.#assignment.skill.manifest.limits.calls_per_process);
  }

  /** Whether it can be handed a call to run after those that it holds, which is likely to begin within `ms`. */
  hasRoomAhead(ms: number): boolean {
    const { attempts, memory } = this.process;
    if (!this.#queuesCalls || attempts.size === 0 || !attempts.next.fits(this.load, ms)) return false;
    // A process that is short of memory must become idle, to be checked for a leak.
    return memory.limit(2) === 2 && attempts.oldestMs < AHEAD_MS;
  }

  /** Follow with `run` or `release`. */
  reserve(alone: boolean): void {
    if (this.load === 0) this.process.guest.hold(true);
    this.#exclusive = alone;
    this.#reserved++;
  }

  release(): void {
    this.#reserved--;
    this.#handleIdle();
  }

  run(call: Call): Promise<Json> {
    this.#reserved--;
    return this.process.run(call);
  }

  /** Lets its calls finish, then ends it. */
  retire(): void {
    this.#retiring = true;
    this.#handleIdle();
  }

  #handleIdle(): void {
    const { process } = this;
    if (this.load > 0 || process.phase === 'destroying' || process.guest.dying) return;
    if (process.phase === 'serving') {
      process.memory.sample(this.idleSince);
      this.#retiring ||= process.memory.full;
    }
    if (this.#retiring) return void process.destroy();
    if (process.phase === 'loading') return;
    process.guest.hold(false);
    this.#idleTimer ??= this.#watchIdle();
  }

  #watchIdle(): NodeJS.Timeout {
    const leftMs = (): number => this.idleSince + this.#assignment.settings().limits.idle_ms - performance.now();
    return setTimeout(
      () => {
        this.#idleTimer = undefined;
        if (this.load === 0 && leftMs() <= 0) this.retire();
        else this.#handleIdle();
      },
      Math.max(leftMs(), 1),
    ).unref();
  }
}
