import type { Call } from '../../skill/call.js';
import type { Json } from '../../skill/json.js';
import type { GuestProcess } from '../process/guest-process.js';
import { type Assignment, type ProcessOwner, SkillProcess } from '../process/skill-process.js';

/** A process as a pool sees it: how many more calls it takes, and when it retires. */
export class Member {
  readonly process: SkillProcess;
  readonly loaded: Promise<void>;
  readonly #assignment: Assignment;
  /** Places promised to calls that have not yet been sent. */
  #reserved = 0;
  #exclusive = false;
  #retiring = false;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(guest: GuestProcess, assignment: Assignment, owner: ProcessOwner) {
    this.#assignment = assignment;
    this.process = new SkillProcess(guest, assignment, {
      rerun: (call, failure) => owner.rerun(call, failure),
      onLeave: (ms) => {
        this.#settle();
        owner.onLeave(ms);
      },
    });
    this.loaded = this.process.load().then(() => this.#settle());
    void guest.ended.then(() => clearTimeout(this.#idleTimer));
  }

  get load(): number {
    return this.process.attempts.size + this.#reserved;
  }

  get idleSince(): number {
    return this.process.attempts.idleSince;
  }

  /** It will take no more calls, or none until one that was told to stop has done so. */
  get leaving(): boolean {
    return this.#retiring || this.process.guest.dying || this.process.attempts.stopping > 0;
  }

  get serving(): boolean {
    return this.process.phase === 'serving' && !this.leaving;
  }

  get starting(): boolean {
    return this.process.phase === 'loading' && !this.leaving;
  }

  hasRoom(alone: boolean): boolean {
    const { load } = this;
    if (load === 0) return true;
    if (alone || this.#exclusive) return false;
    return load < this.process.memory.limit(this.#assignment.skill.manifest.limits.calls_per_process);
  }

  /** Follow with `run` or `release`. */
  reserve(alone: boolean): void {
    if (this.load === 0) this.process.guest.hold(true);
    this.#exclusive = alone;
    this.#reserved++;
  }

  release(): void {
    this.#reserved--;
    this.#settle();
  }

  run(call: Call): Promise<Json> {
    this.#reserved--;
    return this.process.run(call);
  }

  /** Lets its calls finish, then ends it. */
  retire(): void {
    this.#retiring = true;
    this.#settle();
  }

  #settle(): void {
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
        else this.#settle();
      },
      Math.max(leftMs(), 1),
    ).unref();
  }
}
