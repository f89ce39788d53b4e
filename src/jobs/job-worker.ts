import type { Call } from '../core/call.js';
import type { Owner } from '../core/caller.js';
import { messageOf } from '../core/errors.js';
import { firstTurn, LARGE_BYTES } from '../core/large-values/turns.js';
import type { Log } from '../core/log.js';
import { isPostponed, type Switchboard } from '../pipeline/call-executor.js';
import type { JobRouter } from '../pipeline/dispatcher.js';
import type { Journal } from '../pipeline/journal/journal.js';
import { recoverCalls } from '../pipeline/journal/recover.js';
import type { Job } from '../pipeline/journal/rows.js';
import { expireApprovals, wakeWaiters } from '../pipeline/journal/waiting.js';
import { ClaimBudget, HAS_SMALL_INPUT, idsWithinBytes } from '../store/claim-budget.js';
import type { Database, Statement } from '../store/database.js';
import type { Lease } from '../store/lease.js';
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

const JOB_COLUMNS = `id, skill, caller, trace_id, started_at, idempotency_key, input, job, job_rank, cancel_requested, run_started,
  CASE WHEN approved_by IS NOT NULL THEN approval_digest END AS approved`;
const CLAIM = "UPDATE calls SET status = 'running', owner = ? WHERE status = 'queued'";

export interface JobWorkerParts {
  db: Database;
  lease: Lease;
  journal: Journal;
  switchboard: Switchboard;
  log: Log;
  /** Without this it runs only the calls that `runNow` names. */
  polls: boolean;
  /** How many calls the skill can take just now. Calls past it stay in the store, where any server may take them. */
  concurrencyOf: (skillId: string) => number;
  /** In a cluster. */
  router: JobRouter | undefined;
}

/** Runs the project's async calls, and recovers the calls of processes that died. */
export class JobWorker {
  readonly #parts: JobWorkerParts;
  readonly #polling: Repeating | undefined;
  readonly #running = new Map<string, Call>();
  /** Each skill has its own share, so that a slow one cannot hold up the others. */
  readonly #shares = new Map<string, JobShare>();
  readonly #rounds = new JobRounds();
  readonly #budget = new ClaimBudget();
  /** Skills with calls that had to stay in the store. */
  readonly #behind = new Set<string>();
  readonly #retaken = new Set<string>();
  readonly #wanted = new Set<string>();
  readonly #claiming = new Set<Promise<unknown>>();
  #taking: Promise<void> | undefined;
  #stopped = false;

  constructor(parts: JobWorkerParts) {
    this.#parts = parts;
    if (!parts.polls) return;
    const everyMs = parts.router ? CLUSTER_POLL_MS : POLL_MS;
    this.#polling = repeat({ what: 'run async calls', everyMs, log: parts.log }, () => this.#poll());
  }

  /** Looks for queued calls to this skill now, not at the next poll. */
  wake(skillId: string): void {
    if (this.#stopped || !this.#polling) return;
    this.#wanted.add(skillId);
    this.#taking ??= this.#takeWanted();
  }

  /** Looks for the calls that found no room earlier. */
  catchUp(): void {
    for (const skillId of this.#behind) this.wake(skillId);
  }

  /** Starts a call that a queue has named, unless another node has it or its skill has no room here. */
  async claim(callId: string, skillId: string): Promise<void> {
    if (this.#roomFor(skillId) <= 0 || this.#stopped) this.#behind.add(skillId);
    else {
      const claiming = this.#start(skillId, 1, this.#claimOf(callId, HAS_SMALL_INPUT));
      this.#claiming.add(claiming);
      // Many of these run at once, so a large input is left to the claim that counts bytes.
      if ((await claiming.finally(() => this.#claiming.delete(claiming))).length === 0) this.wake(skillId);
    }
  }

  /** Runs a call that a person has just set going, unless a server is quicker, and then the runs that waited for it. */
  async runNow(callId: string): Promise<void> {
    const { db, lease, router } = this.#parts;
    if (!(await router?.handOver(callId))) {
      const [row] = (await lease.take<JobRow>([this.#claimOf(callId)])) ?? [];
      if (row) await this.#run(row);
    }
    for (const waiter of await wakeWaiters(db, callId)) await this.runNow(waiter);
  }

  cancel(callId: string): void {
    if (this.#running.has(callId)) this.cancelHere(callId);
    else this.#parts.router?.cancel(callId);
  }

  cancelHere(callId: string): void {
    this.#running.get(callId)?.cancellation.cancel('cancelled');
  }

  /** Takes no more calls. Those that are running drain with the rest. */
  async stop(): Promise<void> {
    this.#stopped = true;
    this.#polling?.stop();
    await Promise.allSettled([this.#taking, ...this.#claiming]);
  }

  async #poll(): Promise<void> {
    const { db, lease } = this.#parts;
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
        this.#parts.log({ level: 'debug', skill: skillId, message: `Cannot start async calls: ${messageOf(error)}` });
      });
    }
    this.#taking = undefined;
  }

  async #take(skillId: string): Promise<void> {
    const { router } = this.#parts;
    const room = Math.min(this.#roomFor(skillId), router?.roomFor(skillId) ?? Infinity);
    this.#behind.add(skillId);
    if (room <= 0 || this.#stopped) return;
    this.#behind.delete(skillId);
    const claim = (most: number, except: Owner[]): Promise<Owner[]> =>
      this.#start(skillId, most, this.#claimFirst(skillId, most, except));
    if ((await this.#rounds.take(skillId, room, claim)) === room) this.#behind.add(skillId);
  }

  #claimFirst(skillId: string, most: number, except: Owner[]): Statement {
    const { lease, router } = this.#parts;
    const others = except.length > 0 ? `AND caller NOT IN (${except.map(() => '?').join()})` : '';
    const first = `SELECT id, job_rank, octet_length(input) AS bytes FROM calls
      WHERE status = 'queued' AND skill = ? ${others} ORDER BY job_rank, id LIMIT ?`;
    // Nodes that ask together each get rows of their own.
    const ids = idsWithinBytes(router ? `${first} FOR UPDATE SKIP LOCKED` : first, 'job_rank, id');
    const among = router ? `= ANY (ARRAY(${ids}))` : `IN (${ids})`;
    const sql = `${CLAIM} AND id ${among} RETURNING ${JOB_COLUMNS}`;
    return { sql, params: [lease.owner, skillId, ...except, most, this.#budget.roomFor(skillId)] };
  }

  /** Runs the rows that `claim` gives, which are `most` at most, and gives the caller of each. */
  async #start(skillId: string, most: number, claim: Statement): Promise<Owner[]> {
    this.#count(skillId, most);
    try {
      const rows = (await this.#parts.lease.take<JobRow>([claim])) ?? [];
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

  #claimOf(callId: string, condition = '1 = 1'): Statement {
    return {
      sql: `${CLAIM} AND id = ? AND ${condition} RETURNING ${JOB_COLUMNS}`,
      params: [this.#parts.lease.owner, callId],
    };
  }

  #roomFor(skillId: string): number {
    const share = this.#shares.get(skillId) ?? new JobShare();
    return share.room(this.#parts.concurrencyOf(skillId), this.#running.size);
  }

  async #run(row: JobRow): Promise<void> {
    const skillId = row.skill;
    const { switchboard, router } = this.#parts;
    const { range, ...job } = JSON.parse(row.job) as Job;
    const request = {
      ...job,
      skill: range === undefined ? skillId : `${skillId}@${range}`,
      input: JSON.parse(row.input) as unknown,
      idempotencyKey: row.idempotency_key ?? undefined,
    };
    const call = switchboard.createCall(request, 'job', {
      id: row.id,
      traceId: row.trace_id,
      startedAt: row.started_at,
    });
    call.resumed = row.run_started === 1;
    call.inputJson = row.input;
    call.approved = row.approved ?? undefined;
    if (row.cancel_requested) call.cancellation.cancel('cancelled');
    this.#running.set(call.id, call);
    this.#count(skillId, 1);
    const release = this.#budget.hold(skillId, row.input);
    const result = await switchboard.run(call);
    release?.();
    this.#running.delete(call.id);
    if (call.skill) this.#shares.get(skillId)?.noteEnd(result.duration_ms, call.skill.manifest.timeout_ms);
    this.#count(skillId, -1);
    const retaken = this.#retaken.delete(call.id);
    // A call that found no room waits for the next poll, or it would spin.
    if (isPostponed(call, result)) {
      if (retaken) await this.#parts.journal.requeue(call);
    } else if (!router || release || this.#behind.has(skillId)) this.wake(skillId);
  }

  #count(skillId: string, change: number): void {
    const share = this.#shares.get(skillId) ?? new JobShare();
    share.taken += change;
    if (share.taken === 0) this.#shares.delete(skillId);
    else this.#shares.set(skillId, share);
    this.#parts.router?.occupy(change);
  }
}
