import type { Call } from '../core/call.js';
import type { Owner } from '../core/caller.js';
import { messageOf } from '../core/errors.js';
import { firstTurn, LARGE_BYTES } from '../core/large-values/turns.js';
import { isPostponed, type CallExecutor } from '../pipeline/call-executor.js';
import type { JobRouter } from '../pipeline/dispatcher.js';
import type { Journal } from '../pipeline/journal/journal.js';
import { recoverCalls } from '../pipeline/journal/recover.js';
import type { Job } from '../pipeline/journal/rows.js';
import { expireApprovals, wakeWaiters } from '../pipeline/journal/waiting.js';
import { unsealInput } from '../secrets/sealed-input.js';
import { HAS_SMALL_INPUT, isLarge } from '../store/claim-budget.js';
import { LeasedQueue, type QueueStore, type QueueTable } from '../store/leased-queue.js';
import { type Repeating, repeat } from '../store/repeat.js';
import { JobRounds } from './job-rounds.js';
import { JobShare } from './job-share.js';
import { queuedSkills } from './queued-skills.js';

const POLL_MS = 250;
/** In a cluster, calls and cancellations are announced, and the poll only finds what was missed. */
const CLUSTER_POLL_MS = 1000;

interface JobRow {
  id: string;
  skill: string;
  caller: Owner;
  trace_id: string;
  started_at: number;
  idempotency_key: string | null;
  input: string;
  job: string;
  job_rank: number;
  cancel_requested: number;
  run_started: number;
  approved: string | null;
}

/** `recoverCalls` frees abandoned rows, since a call that may have had an effect must not run again. */
const QUEUED_CALLS: QueueTable = {
  name: 'calls',
  pending: "status = 'queued'",
  free: '1 = 1',
  order: ['job_rank', 'id'],
  onClaim: "status = 'running', by_worker = 1",
  columns: `id, skill, caller, trace_id, started_at, idempotency_key, input, job, job_rank, cancel_requested, run_started,
    CASE WHEN approved_by IS NOT NULL THEN approval_digest END AS approved`,
  largeInputs: true,
};

export interface JobWorkerOptions extends QueueStore {
  journal: Journal;
  executor: CallExecutor;
  /** Without this it runs only the calls that `runNow` names. */
  polls: boolean;
  /** How many calls the skill can take just now. Calls past it stay in the store, where any server may take them. */
  concurrencyOf: (skillId: string) => number;
  /** In a cluster. */
  router: JobRouter | undefined;
}

/** Runs the project's async calls, and recovers the calls of processes that died. */
export class JobWorker {
  readonly #options: JobWorkerOptions;
  readonly #queue: LeasedQueue<JobRow>;
  readonly #polling: Repeating | undefined;
  readonly #running = new Map<string, Call>();
  /** Each skill has its own share, so that a slow one cannot hold up the others. */
  readonly #shares = new Map<string, JobShare>();
  readonly #rounds = new JobRounds();
  /** Skills with calls that had to stay in the store. */
  readonly #behind = new Set<string>();
  readonly #retaken = new Set<string>();
  readonly #wanted = new Set<string>();
  readonly #claiming = new Set<Promise<unknown>>();

  constructor(options: JobWorkerOptions) {
    this.#options = options;
    this.#queue = new LeasedQueue(options, QUEUED_CALLS, { fill: () => this.#takeWanted() });
    if (!options.polls) return;
    const everyMs = options.router ? CLUSTER_POLL_MS : POLL_MS;
    this.#polling = repeat({ what: 'run async calls', everyMs, log: options.log }, () => this.#poll());
  }

  /** Looks for queued calls to this skill now, not at the next poll. */
  wake(skillId: string): void {
    if (!this.#polling) return;
    this.#wanted.add(skillId);
    this.#queue.wake();
  }

  /** Looks for the calls that found no room earlier. */
  catchUp(): void {
    for (const skillId of this.#behind) this.wake(skillId);
  }

  /** Starts a call that a queue has named, unless another node has it or its skill has no room here. */
  async claim(callId: string, skillId: string): Promise<void> {
    if (this.#roomFor(skillId) <= 0 || this.#queue.stopped) this.#behind.add(skillId);
    else {
      const claiming = this.#start(skillId, 1, this.#queue.claimById(callId, HAS_SMALL_INPUT));
      this.#claiming.add(claiming);
      // Many of these run at once, so a large input is left to the claim that counts bytes.
      if ((await claiming.finally(() => this.#claiming.delete(claiming))).length === 0) this.wake(skillId);
    }
  }

  /**
   * Runs a call that a person has just released, unless a server takes it first, and then the runs that waited for it.
   */
  async runNow(callId: string): Promise<void> {
    const { db, router } = this.#options;
    if (!(await router?.handOver(callId))) {
      const [row] = await this.#queue.claimById(callId);
      if (row) await this.#run(row);
    }
    for (const waiter of await wakeWaiters(db, callId)) await this.runNow(waiter);
  }

  cancel(callId: string): void {
    if (this.#running.has(callId)) this.cancelHere(callId);
    else this.#options.router?.cancel(callId);
  }

  cancelHere(callId: string): void {
    this.#running.get(callId)?.cancellation.cancel('cancelled');
  }

  /** Takes no more calls. Those that are running drain with the rest. */
  async stop(): Promise<void> {
    this.#polling?.stop();
    await Promise.allSettled([this.#queue.stop(), ...this.#claiming]);
  }

  async #poll(): Promise<void> {
    const { db, lease } = this.#options;
    await recoverCalls(db, lease);
    await expireApprovals(db);
    await wakeWaiters(db);
    const queued = await queuedSkills(db);
    this.#behind.clear();
    for (const skillId of queued) this.wake(skillId);
    if (this.#running.size === 0) return;
    const sql = "SELECT id FROM calls WHERE status = 'running' AND owner = ? AND cancel_requested = 1";
    for (const { id } of await db.read<{ id: string }>(sql, [lease.owner])) this.cancelHere(id);
  }

  async #takeWanted(): Promise<void> {
    for (const skillId of this.#wanted) {
      this.#wanted.delete(skillId);
      await this.#take(skillId).catch((error: unknown) => {
        this.#options.log({ level: 'debug', skill: skillId, message: `Cannot start async calls: ${messageOf(error)}` });
      });
    }
  }

  async #take(skillId: string): Promise<void> {
    const { router } = this.#options;
    const room = Math.min(this.#roomFor(skillId), router?.roomFor(skillId) ?? Infinity);
    this.#behind.add(skillId);
    if (room <= 0 || this.#queue.stopped) return;
    this.#behind.delete(skillId);
    const claim = (most: number, except: Owner[]): Promise<Owner[]> =>
      this.#start(skillId, most, this.#claimFirst(skillId, most, except));
    if ((await this.#rounds.take(skillId, room, claim)) === room) this.#behind.add(skillId);
  }

  #claimFirst(skill: string, limit: number, except: Owner[]): Promise<JobRow[]> {
    const others = except.length > 0 ? `AND caller NOT IN (${except.map(() => '?').join()})` : '';
    return this.#queue.claim({ where: `skill = ? ${others}`, params: [skill, ...except], limit, skill });
  }

  /** Runs the rows that `claim` gives, which are `most` at most, and gives the caller of each. */
  async #start(skillId: string, most: number, claim: Promise<JobRow[]>): Promise<Owner[]> {
    this.#count(skillId, most);
    try {
      const rows = await claim;
      rows.sort((a, b) => a.job_rank - b.job_rank || (a.id < b.id ? -1 : 1));
      for (const row of rows) {
        if (row.input.length > LARGE_BYTES) await firstTurn();
        // This process can get back a call that it has not yet let go of: after a stall, or just as it postpones it.
        if (this.#running.has(row.id)) this.#retaken.add(row.id);
        else void this.#run(row);
      }
      return rows.map(({ caller }) => caller);
    } finally {
      this.#count(skillId, -most);
    }
  }

  #roomFor(skillId: string): number {
    const share = this.#shares.get(skillId) ?? new JobShare();
    return share.room(this.#options.concurrencyOf(skillId), this.#running.size);
  }

  async #run(row: JobRow): Promise<void> {
    const skillId = row.skill;
    const { executor, router } = this.#options;
    const { range, sealed, ...job } = JSON.parse(row.job) as Job;
    const unsealed = unsealInput(this.#options.journal.key, row.id, sealed);
    const request = {
      ...job,
      skill: range === undefined ? skillId : `${skillId}@${range}`,
      input: JSON.parse(row.input) as unknown,
      idempotencyKey: row.idempotency_key ?? undefined,
      ...unsealed.request,
    };
    const call = executor.createCall(request, 'job', {
      id: row.id,
      traceId: row.trace_id,
      startedAt: row.started_at,
    });
    call.resumed = row.run_started === 1;
    call.inputJson = unsealed.request ? JSON.stringify(request.input) : row.input;
    call.approved = row.approved ?? undefined;
    if (row.cancel_requested) call.cancellation.cancel('cancelled');
    this.#running.set(call.id, call);
    this.#count(skillId, 1);
    const outcome = executor.run(call, unsealed.refusal);
    await this.#queue.run(row, () => outcome);
    const result = await outcome;
    this.#running.delete(call.id);
    if (call.skill) this.#shares.get(skillId)?.noteEnd(result.duration_ms, call.skill.manifest.timeout_ms);
    this.#count(skillId, -1);
    const retaken = this.#retaken.delete(call.id);
    // A call that found no room waits for the next poll, or it would spin.
    if (isPostponed(call, result)) {
      if (retaken) await this.#options.journal.requeue(call);
    } else if (!router || isLarge(row.input) || this.#behind.has(skillId)) this.wake(skillId);
  }

  #count(skillId: string, change: number): void {
    const share = this.#shares.get(skillId) ?? new JobShare();
    share.taken += change;
    if (share.taken === 0) this.#shares.delete(skillId);
    else this.#shares.set(skillId, share);
    this.#options.router?.occupy(change);
  }
}
