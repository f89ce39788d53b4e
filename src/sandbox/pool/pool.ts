import { backoff } from '../../core/backoff.js';
import { existsSync } from 'node:fs';
import type { Call } from '../../core/call.js';
import { asSkillError, cancelled, messageOf, type SkillError } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import type { Snapshot } from '../../core/skill.js';
import { WaitQueue } from '../../core/wait-queue.js';
import { LoadFailure, startFailure } from '../process/failures.js';
import type { Assignment } from '../process/skill-process.js';
import { GROWTH_TICK_MS, Growth } from './growth.js';
import { Lanes } from './lanes.js';
import { Member } from './pooled-process.js';
import { launchOptionsOf, type ProcessBudget } from './process-budget.js';
import type { Claimant } from './room.js';
import { unlessCancelled } from './unless-cancelled.js';

const RESTARTS = { firstMs: 500, maxMs: 10_000 };

export interface PoolOptions extends Assignment {
  budget: ProcessBudget;
  /** Starts over with a call that never began, on whatever snapshot serves by then. */
  rerun: (call: Call, failure: SkillError) => Promise<Json>;
  /** It holds no process and no call. */
  onEmpty: (pool: Pool) => void;
}

/** The processes of one skill on one snapshot with one set of secrets and, unless it is shared, one caller, and the calls that wait for them. */
export class Pool implements Claimant {
  readonly members: Member[] = [];
  readonly skillId: string;
  readonly #options: PoolOptions;
  readonly #lanes: Lanes;
  readonly #growth = new Growth();
  #ticker: NodeJS.Timeout | undefined;
  #unpin: (() => void) | undefined;
  #retiring = false;
  /** After a failed start, no process is started until `until`. With `rerun`, the calls that met it start over. */
  #backoff: { error: SkillError; until: number; failures: number; rerun: boolean } | undefined;

  constructor(options: PoolOptions) {
    this.#options = options;
    this.skillId = options.skill.id;
    this.#lanes = new Lanes(() => new WaitQueue(this.skillId, () => options.budget.describeLack(this)));
  }

  get snapshot(): Snapshot {
    return this.#options.snapshot;
  }

  /** For how long it still has a failed start to remember. */
  get memoryMs(): number {
    return this.#backoff && !this.#retiring ? this.#backoff.until + RESTARTS.maxMs - performance.now() : 0;
  }

  run(call: Call): Promise<Json> {
    if (this.#waiting === 0) {
      // The first with room, so that the last ones fall idle when fewer will do.
      for (const member of this.members) {
        if (!member.serving || !member.hasRoom(call.attempt.alone, depthOf(call))) continue;
        member.reserve(call.attempt.alone);
        const mustPrepare = call.beforeBegin || member.process.sweeper?.isReadyFor(call.caller) === false;
        return mustPrepare ? this.#runReserved(member, call) : member.run(call);
      }
    }
    return this.#runAfterWait(call);
  }

  /** Starts a process if it has none, and no other has to end for it. */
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
    this.#lanes.rejectAll(cancelled());
    this.retire();
    for (const { process } of this.members) {
      if (process.phase === 'loading') process.guest.kill();
      else process.attempts.cancelAll();
    }
  }

  get #waiting(): number {
    return this.#lanes.size;
  }

  /** The depth of the first waiting calls that no process is going to take. */
  get #starvedDepth(): number | undefined {
    return this.#lanes.busy.find(({ depth }) => !this.members.some((member) => member.willTake(depth)))?.depth;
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
    const { sweeper, guest } = member.process;
    if (sweeper?.isReadyFor(call.caller) === false) await sweeper.prepareFor(call.caller).catch(() => guest.kill());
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
    const alone = call.attempt.alone && this.#options.skill.manifest.limits.calls_per_process > 1;
    const depth = depthOf(call);
    if (this.#waiting === 0 && !this.members.some((member) => member.willTake(depth))) this.#start(depth);
    if (this.#backoff && this.#backoff.until > performance.now() && this.members.every(({ leaving }) => leaving)) {
      throw this.#backoff.error;
    }
    this.#unpin ??= this.snapshot.pin();
    // Waiting for the first process to load is not waiting for a turn, so the queue's limits do not apply to it.
    const first = this.#waiting === 0 && !this.members.some(({ serving }) => serving);
    const member = first ? this.members.find((each) => each.starting && each.hasRoom(alone, depth)) : undefined;
    if (!member) {
      this.#ticker ??= setInterval(() => this.#tick(), GROWTH_TICK_MS);
      const place = this.#lanes.queueOf(depth, alone).wait(call, this.#options.settings().limits.queue);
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
    this.#lanes.dispatch(this.members);
    if (this.#waiting > 0) return;
    this.#growth.rest();
    if (this.#retiring) for (const member of this.members) member.retire();
  }

  #tick(): void {
    this.wake();
    const lanes = this.#lanes.busy;
    const [first] = lanes;
    if (!first) {
      clearInterval(this.#ticker);
      this.#ticker = undefined;
      return;
    }
    if (this.#starvedDepth !== undefined) return;
    const slots = this.#options.skill.manifest.limits.calls_per_process;
    let more = this.#growth.tick({
      waitingCalls: this.#waiting,
      wanted: lanes.reduce((sum, { alone, queue }) => sum + Math.ceil(queue.size / (alone ? 1 : slots)), 0),
      serving: this.members.filter(({ serving }) => serving).length,
      starting: this.members.filter(({ starting }) => starting).length,
    });
    while (more-- > 0 && this.#start(first.depth));
  }

  #start(depth: number): boolean {
    const { skill, snapshot, budget, rerun, settings } = this.#options;
    if (this.#backoff && this.#backoff.until > performance.now()) return false;
    let grant;
    try {
      grant = budget.take(this, launchOptionsOf(skill, snapshot, settings()), depth);
    } catch (error) {
      this.#onStartFailed(startFailure(skill, messageOf(error)));
    }
    if (!grant) return false;
    this.#unpin ??= snapshot.pin();
    const onLeave = (ms: number): void => {
      this.#growth.record(ms);
      if (this.#waiting > 0) this.#dispatch();
    };
    const member = new Member(grant, this.#options, { rerun, onLeave });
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
    if (!existsSync(snapshot.path)) {
      // Someone cleared the state folder. Told so, the catalog builds the snapshot again for the calls that start over.
      skill.code.reportFailed(snapshot, { severity: 'error', file: skill.folder, message: error.message });
      this.#backoff = { error, until: 0, failures: 1, rerun: true };
      return this.#lanes.rejectAll(error);
    }
    const ownFault = error instanceof LoadFailure;
    const failures = (this.#backoff?.failures ?? 0) + 1;
    // A mishap, such as a spare that someone killed, gets one more try at once.
    const excused = !ownFault && !this.#backoff;
    this.#backoff = {
      error,
      until: excused ? 0 : performance.now() + backoff(RESTARTS, failures),
      failures,
      rerun: excused,
    };
    // While others serve, the code is not broken: it may merely have run out of database connections.
    const served = this.members.some(({ serving }) => serving);
    if (served && !this.#retiring) log({ level: 'warn', message: error.message, skill: skill.id });
    if (served || excused) return;
    this.#backoff.rerun = ownFault && skill.code.reportFailed(snapshot, error.problem);
    this.#lanes.rejectAll(error);
  }
}

function depthOf({ lineage }: Call): number {
  return lineage?.chain.length ?? 0;
}
