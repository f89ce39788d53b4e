import { backoff } from '../../core/backoff.js';
import { existsSync } from 'node:fs';
import type { Call } from '../../core/call.js';
import { asSkillError, cancelled, messageOf, type SkillError } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import type { Snapshot } from '../../core/skill.js';
import { WaitQueue } from '../../core/wait-queue.js';
import { LoadFailure, startFailure } from '../process/failures.js';
import { AHEAD_MS, wasTakenBack } from '../process/next-calls.js';
import type { Assignment } from '../process/skill-process.js';
import { CallQueues } from './call-queues.js';
import { depthOf, findRoom } from './placement.js';
import { PooledProcess } from './pooled-process.js';
import { launchOptionsOf, type ProcessBudget } from './process-budget.js';
import type { BudgetedPool } from './capacity.js';
import { Sizing } from './sizing.js';
import { unlessCancelled } from './unless-cancelled.js';

const RESTARTS = { firstMs: 500, maxMs: 10_000 };

export interface PoolOptions extends Assignment {
  budget: ProcessBudget;
  /** Restarts a call that never began, on the snapshot that is current by then. Too many `failure`s end it. */
  rerun: (call: Call, failure?: SkillError) => Promise<Json>;
  /** Called when the pool has no processes and no waiting calls left. */
  onEmpty: (pool: Pool) => void;
}

/**
 * The processes that can serve the same calls, and the calls that wait for them. They have the same skill, snapshot and
 * secrets and, unless the skill's isolation is `shared`, the same caller.
 */
export class Pool implements BudgetedPool {
  readonly members: PooledProcess[] = [];
  readonly skillId: string;
  readonly #options: PoolOptions;
  readonly #queues: CallQueues;
  readonly #sizing: Sizing;
  #unpin: (() => void) | undefined;
  #retiring = false;
  /** After a failed start, no process is started until `until`. With `rerun`, the calls that met it start over. */
  #backoff: { error: SkillError; until: number; failures: number; rerun: boolean } | undefined;

  constructor(options: PoolOptions) {
    this.#options = options;
    this.skillId = options.skill.id;
    this.#queues = new CallQueues(() => new WaitQueue(this.skillId, () => options.budget.describeShortage(this)));
    this.#sizing = new Sizing({
      members: this.members,
      queues: this.#queues,
      slots: options.skill.manifest.limits.calls_per_process,
      wake: () => {
        this.wake();
        return this.#starvedDepth === undefined;
      },
      start: (depth) => this.#start(depth),
      hasRoom: () => options.budget.hasRoom(this),
    });
  }

  get snapshot(): Snapshot {
    return this.#options.snapshot;
  }

  /** Whether its processes have this snapshot, and the folders that a new process would get. */
  serves(snapshot: Snapshot | undefined): boolean {
    return this.#options.snapshot === snapshot && (this.#options.folders?.isCurrent() ?? true);
  }

  /** How much longer an empty pool must be kept, so that its restart backoff is not forgotten. */
  get memoryMs(): number {
    return this.#backoff && !this.#retiring ? this.#backoff.until + RESTARTS.maxMs - performance.now() : 0;
  }

  run(call: Call): Promise<Json> {
    const member = this.#waiting === 0 ? findRoom(this.members, this.#sizing, call) : undefined;
    if (!member) return this.#runAfterWait(call);
    member.reserve(call.attempt.alone);
    const mustPrepare = call.beforeBegin || member.process.sweeper?.isReadyFor(call.caller) === false;
    return mustPrepare ? this.#runReserved(member, call) : member.run(call);
  }

  /** Starts a process if the pool has none, unless another process would have to end to make room. */
  warm(): void {
    if (this.members.length === 0 && this.#waiting === 0 && this.#options.budget.hasRoom(this)) this.#start(0);
    this.wake();
  }

  wake(): void {
    this.#dispatch();
    const starved = this.#starvedDepth;
    if (starved !== undefined) this.#start(starved);
    else this.#options.budget.withdraw(this);
    if (this.#waiting > 0 || this.members.length > 0) return;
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
    this.#queues.rejectAll(cancelled());
    this.retire();
    for (const { process } of this.members) {
      if (process.phase === 'loading') process.guest.kill();
      else process.attempts.cancelAll();
    }
  }

  get #waiting(): number {
    return this.#queues.size;
  }

  /** The depth of the first waiting calls that no process is going to take. */
  get #starvedDepth(): number | undefined {
    return this.#queues.busy.find(({ depth }) => !this.members.some((member) => member.willTake(depth)))?.depth;
  }

  async #runAfterWait(call: Call): Promise<Json> {
    let member: PooledProcess;
    try {
      member = await this.#awaitPlace(call);
    } catch (error) {
      if (error === this.#backoff?.error && this.#backoff?.rerun) return this.#options.rerun(call, this.#backoff.error);
      throw error;
    }
    return this.#runReserved(member, call);
  }

  async #runReserved(member: PooledProcess, call: Call): Promise<Json> {
    const mayRun = (): boolean => !call.cancellation.reason && member.mayRun;
    const giveBack = (): void => {
      member.release();
      this.wake();
    };
    const { sweeper, guest } = member.process;
    try {
      if (sweeper?.isReadyFor(call.caller) === false) await sweeper.prepareFor(call.caller);
    } catch {
      guest.kill();
      giveBack();
      // A new process needs no sweep, so this comes to an end.
      return this.#options.rerun(call);
    }
    if (call.beforeBegin && mayRun()) {
      await call.beforeBegin().catch((error: unknown) => {
        giveBack();
        throw error;
      });
    }
    if (mayRun()) {
      const result = member.run(call);
      // Now that it runs a call, it may take the next ones too.
      if (this.#waiting > 0 && member.hasRoomAhead(AHEAD_MS)) this.#dispatch();
      return result;
    }
    giveBack();
    return this.#options.rerun(call, startFailure(this.#options.skill, 'its processes end before they take a call'));
  }

  /** Resolves with a process in which a slot is reserved for the call. */
  async #awaitPlace(call: Call): Promise<PooledProcess> {
    const alone = call.attempt.alone && this.#options.skill.manifest.limits.calls_per_process > 1;
    const depth = depthOf(call);
    if (this.#waiting === 0 && !this.members.some((member) => member.willTake(depth))) this.#start(depth);
    if (this.#backoff && this.#backoff.until > performance.now() && this.members.every(({ leaving }) => leaving)) {
      throw this.#backoff.error;
    }
    this.#unpin ??= this.snapshot.pin();
    // A call that waits for the first process to load is not queued, so the queue's limits do not apply.
    const first = this.#waiting === 0 && !this.members.some(({ serving }) => serving);
    const member = first ? this.members.find((each) => each.starting && each.hasRoom(alone, depth)) : undefined;
    if (!member) {
      this.#sizing.watch();
      const { queue_timeout_ms } = this.#options.skill.manifest.limits;
      const since = wasTakenBack(call) ? call.attempt.waitUntil - queue_timeout_ms : undefined;
      const place = this.#queues.queueOf(depth, alone).wait(call, this.#options.settings().limits.queue, since);
      if (alone || depth > 0) this.wake();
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
    this.#queues.dispatch(this.members, this.#sizing.width);
    if (this.#waiting > 0) return;
    if (!this.members.some(({ backlog }) => backlog > 0)) this.#sizing.growth.rest();
    if (this.#retiring) for (const member of this.members) member.retire();
  }

  #start(depth: number): boolean {
    const { skill, snapshot, budget, rerun, settings, folders, secrets } = this.#options;
    if (this.#backoff && this.#backoff.until > performance.now()) return false;
    let allocation;
    try {
      allocation = budget.take(this, launchOptionsOf(skill, snapshot, settings(), folders, secrets?.seal), depth);
    } catch (error) {
      this.#onStartFailed(startFailure(skill, messageOf(error)));
    }
    if (!allocation) return false;
    this.#unpin ??= snapshot.pin();
    const onLeave = (ms: number): void => {
      this.#sizing.growth.record(ms);
      if (this.#waiting > 0) this.#dispatch();
    };
    const member = new PooledProcess(allocation, this.#options, { rerun, onLeave });
    this.members.push(member);
    void this.#supervise(member);
    return true;
  }

  async #supervise(member: PooledProcess): Promise<void> {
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
    if (!existsSync(snapshot.path)) {
      // The state folder was cleared. Reporting it makes the catalog rebuild the snapshot before the calls restart.
      skill.code.reportFailed(snapshot, { severity: 'error', file: skill.folder, message: error.message });
      this.#backoff = { error, until: 0, failures: 1, rerun: true };
      return this.#queues.rejectAll(error);
    }
    const ownFault = error instanceof LoadFailure;
    const failures = (this.#backoff?.failures ?? 0) + 1;
    // A failure that the skill did not cause, such as a killed spare, is retried once without delay.
    const retryNow = !ownFault && !this.#backoff;
    this.#backoff = {
      error,
      until: retryNow ? 0 : performance.now() + backoff(RESTARTS, failures),
      failures,
      rerun: retryNow,
    };
    // If other processes are serving, the code is not broken: it may only have run out of database connections.
    const served = this.members.some(({ serving }) => serving);
    if (served && !this.#retiring) log({ level: 'warn', message: error.message, skill: skill.id });
    if (served || retryNow) return;
    this.#backoff.rerun = ownFault && skill.code.reportFailed(snapshot, error.problem);
    this.#queues.rejectAll(error);
  }
}
