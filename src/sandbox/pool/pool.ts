import type { Call } from '../../skill/call.js';
import { asSkillError, messageOf, type SkillError } from '../../skill/errors.js';
import type { Json } from '../../skill/json.js';
import type { Snapshot } from '../../skill/skill.js';
import { WaitQueue } from '../../skill/wait-queue.js';
import { cancelled, LoadFailure, startFailure } from '../process/failures.js';
import type { Assignment } from '../process/skill-process.js';
import { GROWTH_TICK_MS, Growth } from './growth.js';
import { Member } from './member.js';
import type { Claimant, ProcessBudget } from './process-budget.js';
import { unlessCancelled } from './unless-cancelled.js';

const FIRST_BACKOFF_MS = 500;
const MAX_BACKOFF_MS = 10_000;

export interface PoolOptions extends Assignment {
  budget: ProcessBudget;
  /** Starts over with a call that never began, on whatever snapshot serves by then. */
  rerun: (call: Call, failure: SkillError) => Promise<Json>;
  /** It holds no process and no call. */
  onEmpty: (pool: Pool) => void;
}

/** The processes of one skill on one snapshot, and the calls that wait for them. */
export class Pool implements Claimant {
  readonly members: Member[] = [];
  readonly #options: PoolOptions;
  readonly #queue: WaitQueue<Member>;
  /** Calls that need a process to themselves. They have had one turn already, so they go first. */
  readonly #aloneQueue: WaitQueue<Member>;
  readonly #growth = new Growth();
  #ticker: NodeJS.Timeout | undefined;
  #unpin: (() => void) | undefined;
  #retiring = false;
  /** After a failed start, no process is started until `until`. With `rerun`, the calls that met it start over. */
  #backoff: { error: SkillError; until: number; ms: number; rerun: boolean } | undefined;

  constructor(options: PoolOptions) {
    this.#options = options;
    this.#queue = new WaitQueue(options.skill.id);
    this.#aloneQueue = new WaitQueue(options.skill.id);
  }

  get snapshot(): Snapshot {
    return this.#options.snapshot;
  }

  run(call: Call): Promise<Json> {
    if (this.#waiting === 0) {
      // The first with room, so that the last ones fall idle when fewer will do.
      for (const member of this.members) {
        if (!member.serving || !member.hasRoom(call.alone)) continue;
        member.reserve(call.alone);
        return call.beforeBegin ? this.#runReserved(member, call) : member.run(call);
      }
    }
    return this.#runAfterWait(call);
  }

  wake(): void {
    this.#dispatch();
    if (this.#waiting > 0 && this.#isCold) this.#start();
    if (this.#waiting > 0) return;
    this.#options.budget.withdraw(this);
    if (this.members.length > 0) return;
    this.#unpin?.();
    this.#unpin = undefined;
    this.#options.onEmpty(this);
  }

  /** Finishes its calls, the waiting ones too, then ends its processes. */
  retire(): void {
    this.#retiring = true;
    this.wake();
  }

  /** Cancels its calls, and ends its processes. */
  close(): void {
    this.#rejectWaiting(cancelled());
    this.retire();
    for (const { process } of this.members) {
      if (process.phase === 'loading') process.guest.kill();
      else process.attempts.cancelAll();
    }
  }

  get #waiting(): number {
    return this.#queue.size + this.#aloneQueue.size;
  }

  get #isCold(): boolean {
    return this.members.every(({ leaving, process }) => leaving && process.phase !== 'loading');
  }

  async #runAfterWait(call: Call): Promise<Json> {
    let member: Member;
    try {
      member = await this.#awaitPlace(call);
    } catch (error) {
      if (error === this.#backoff?.error && this.#backoff?.rerun) return this.#options.rerun(call, this.#backoff.error);
      throw error;
    }
    return this.#runReserved(member, call);
  }

  async #runReserved(member: Member, call: Call): Promise<Json> {
    const mayRun = (): boolean => !call.cancellation.reason && !member.process.guest.dying;
    const giveBack = (): void => {
      member.release();
      this.wake();
    };
    if (call.beforeBegin && mayRun()) {
      await call.beforeBegin().catch((error: unknown) => {
        giveBack();
        throw error;
      });
    }
    if (mayRun()) return member.run(call);
    giveBack();
    return this.#options.rerun(call, startFailure(this.#options.skill, 'its processes end before they take a call'));
  }

  /** Gives a member with a place reserved. */
  async #awaitPlace(call: Call): Promise<Member> {
    const alone = call.alone && this.#options.skill.manifest.limits.calls_per_process > 1;
    if (this.#isCold && this.#waiting === 0) this.#start();
    if (this.#isCold && this.#backoff && this.#backoff.until > performance.now()) throw this.#backoff.error;
    this.#unpin ??= this.snapshot.pin();
    // Waiting for the first process to load is not waiting for a turn, so the queue's limits do not apply to it.
    const first = this.#waiting === 0 && !this.members.some(({ serving }) => serving);
    const member = first ? this.members.find((each) => each.starting && each.hasRoom(alone)) : undefined;
    if (!member) {
      this.#ticker ??= setInterval(() => this.#tick(), GROWTH_TICK_MS);
      const place = (alone ? this.#aloneQueue : this.#queue).wait(call, this.#options.settings().limits.queue);
      if (alone) this.#dispatch();
      return place;
    }
    member.reserve(alone);
    try {
      await unlessCancelled(member.loaded, call.cancellation);
      return member;
    } catch (error) {
      member.release();
      throw error;
    }
  }

  #dispatch(): void {
    const last = this.#aloneQueue.size > 0 ? this.members.findLast(({ serving }) => serving) : undefined;
    for (const member of this.members) {
      if (this.#waiting === 0) break;
      if (!member.serving) continue;
      if (member.hasRoom(true) && this.#aloneQueue.grant(member)) member.reserve(true);
      // One process is left to run empty, or steady traffic would keep those who need it waiting for ever.
      if (member === last && this.#aloneQueue.size > 0) continue;
      while (member.hasRoom(false) && this.#queue.grant(member)) member.reserve(false);
    }
    if (this.#waiting > 0) return;
    this.#growth.rest();
    if (this.#retiring) for (const member of this.members) member.retire();
  }

  #tick(): void {
    this.wake();
    if (this.#waiting === 0) {
      clearInterval(this.#ticker);
      this.#ticker = undefined;
      return;
    }
    const slots = this.#options.skill.manifest.limits.calls_per_process;
    let more = this.#growth.tick({
      waitingCalls: this.#waiting,
      wanted: Math.ceil(this.#queue.size / slots) + this.#aloneQueue.size,
      serving: this.members.filter(({ serving }) => serving).length,
      starting: this.members.filter(({ starting }) => starting).length,
    });
    while (more-- > 0 && this.#start());
  }

  #start(): boolean {
    const { skill, snapshot, budget, rerun } = this.#options;
    if (this.#backoff && this.#backoff.until > performance.now()) return false;
    let guest;
    try {
      guest = budget.take(this, skill.manifest.limits.memory_mb);
    } catch (error) {
      this.#onStartFailed(startFailure(skill, messageOf(error)));
    }
    if (!guest) return false;
    this.#unpin ??= snapshot.pin();
    const onLeave = (ms: number): void => {
      this.#growth.record(ms);
      if (this.#waiting > 0) this.#dispatch();
    };
    const member = new Member(guest, this.#options, { rerun, onLeave });
    this.members.push(member);
    void this.#attend(member);
    return true;
  }

  async #attend(member: Member): Promise<void> {
    const { skill, snapshot } = this.#options;
    let failure: SkillError | undefined;
    try {
      await member.loaded;
      this.#backoff = undefined;
      skill.code.reportLoaded(snapshot);
      this.#dispatch();
      await member.process.guest.ended;
    } catch (error) {
      failure = asSkillError(error);
    }
    this.members.splice(this.members.indexOf(member), 1);
    if (failure) this.#onStartFailed(failure);
    this.wake();
  }

  #onStartFailed(error: SkillError): void {
    const { skill, snapshot, log } = this.#options;
    const ownFault = error instanceof LoadFailure;
    const ms = Math.min(this.#backoff ? this.#backoff.ms * 2 : FIRST_BACKOFF_MS, MAX_BACKOFF_MS);
    // A mishap, such as a spare that someone killed, gets one more try at once.
    const excused = !ownFault && !this.#backoff;
    this.#backoff = { error, until: excused ? 0 : performance.now() + ms, ms, rerun: excused };
    // While others serve, the code is not broken: it may merely have run out of database connections.
    const served = this.members.some(({ serving }) => serving);
    if (served && !this.#retiring) log({ level: 'warn', message: error.message, skill: skill.id });
    if (served || excused) return;
    this.#backoff.rerun = ownFault && skill.code.reportFailed(snapshot, error.problem);
    this.#rejectWaiting(error);
  }

  #rejectWaiting(error: SkillError): void {
    this.#queue.rejectAll(error);
    this.#aloneQueue.rejectAll(error);
  }
}
