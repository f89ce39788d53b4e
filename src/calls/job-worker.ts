import type { Call } from '../skill/call.js';
import { messageOf } from '../skill/errors.js';
import type { Log } from '../skill/log.js';
import type { Database } from '../store/database.js';
import type { Lease } from '../store/lease.js';
import { type Repeating, repeat } from '../store/repeat.js';
import type { Journal } from './journal/journal.js';
import { recoverCalls } from './journal/recover.js';
import type { Job } from './journal/rows.js';
import { expireApprovals, wakeWaiters } from './journal/waiting.js';
import { isPostponed, type Switchboard } from './switchboard.js';

const POLL_MS = 250;
/** Each skill has its own share, so that a slow one cannot hold up the others. */
const JOBS_PER_SKILL = 64;
const JOBS_IN_ALL = 1024;

interface JobRow {
  id: string;
  skill: string;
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

const JOB_COLUMNS = `id, skill, trace_id, started_at, idempotency_key, input, job, job_rank, cancel_requested, run_started,
  CASE WHEN approved_by IS NOT NULL THEN approval_digest END AS approved`;

export interface JobWorkerParts {
  db: Database;
  lease: Lease;
  journal: Journal;
  switchboard: Switchboard;
  log: Log;
  /** Without this it runs only the calls that `runNow` names. */
  polls: boolean;
  /** How many calls the skill can take just now, where that is limited. Calls past it stay in the store, where any server may take them. */
  concurrencyOf: (skillId: string) => number | undefined;
}

/** Runs the project's async calls, and recovers the calls of processes that died. */
export class JobWorker {
  readonly #parts: JobWorkerParts;
  readonly #polling: Repeating | undefined;
  readonly #running = new Map<string, Call>();
  readonly #runningBySkill = new Map<string, number>();
  readonly #retaken = new Set<string>();
  readonly #wanted = new Set<string>();
  #taking: Promise<void> | undefined;
  #stopped = false;

  constructor(parts: JobWorkerParts) {
    this.#parts = parts;
    if (!parts.polls) return;
    this.#polling = repeat({ what: 'run async calls', everyMs: POLL_MS, log: parts.log }, () => this.#poll());
  }

  /** Looks for queued calls to this skill now, not at the next poll. */
  wake(skillId: string): void {
    if (this.#stopped || !this.#polling) return;
    this.#wanted.add(skillId);
    this.#taking ??= this.#takeWanted();
  }

  /** Runs a call that a person has just set going, unless a server is quicker, and then the runs that waited for it. */
  async runNow(callId: string): Promise<void> {
    const { db, lease } = this.#parts;
    const sql = `UPDATE calls SET status = 'running', owner = ? WHERE id = ? AND status = 'queued' RETURNING ${JOB_COLUMNS}`;
    const [row] = (await lease.take<JobRow>([{ sql, params: [lease.owner, callId] }])) ?? [];
    if (row) await this.#run(row);
    for (const waiter of await wakeWaiters(db, callId)) await this.runNow(waiter);
  }

  cancel(callId: string): void {
    this.#running.get(callId)?.cancellation.cancel('cancelled');
  }

  /** Takes no more calls. Those that are running drain with the rest. */
  async stop(): Promise<void> {
    this.#stopped = true;
    this.#polling?.stop();
    await this.#taking;
  }

  async #poll(): Promise<void> {
    const { db, lease } = this.#parts;
    await recoverCalls(db, lease);
    await expireApprovals(db);
    await wakeWaiters(db);
    for (const { skill } of await db.read<{ skill: string }>(
      "SELECT DISTINCT skill FROM calls WHERE status = 'queued'",
    )) {
      this.wake(skill);
    }
    if (this.#running.size === 0) return;
    const sql = "SELECT id FROM calls WHERE status = 'running' AND owner = ? AND cancel_requested = 1";
    for (const { id } of await db.read<{ id: string }>(sql, [lease.owner])) this.cancel(id);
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
    const { lease, concurrencyOf } = this.#parts;
    const share = Math.min(concurrencyOf(skillId) ?? JOBS_PER_SKILL, JOBS_PER_SKILL);
    const room = Math.min(share - (this.#runningBySkill.get(skillId) ?? 0), JOBS_IN_ALL - this.#running.size);
    if (room <= 0 || this.#stopped) return;
    const sql = `UPDATE calls SET status = 'running', owner = ? WHERE status = 'queued' AND id IN (
        SELECT id FROM calls WHERE status = 'queued' AND skill = ? ORDER BY job_rank, id LIMIT ?)
      RETURNING ${JOB_COLUMNS}`;
    const rows = (await lease.take<JobRow>([{ sql, params: [lease.owner, skillId, room] }])) ?? [];
    rows.sort((a, b) => a.job_rank - b.job_rank || (a.id < b.id ? -1 : 1));
    for (const row of rows) {
      // This process can get back a call that it has not yet let go of: after a stall, or just as it postpones it.
      if (this.#running.has(row.id)) this.#retaken.add(row.id);
      else void this.#run(row);
    }
  }

  async #run(row: JobRow): Promise<void> {
    const skillId = row.skill;
    const { switchboard } = this.#parts;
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
    const result = await switchboard.run(call);
    this.#running.delete(call.id);
    this.#count(skillId, -1);
    const retaken = this.#retaken.delete(call.id);
    // A call that found no room waits for the next poll, or it would spin.
    if (!isPostponed(call, result)) this.wake(skillId);
    else if (retaken) await this.#parts.journal.requeue(call);
  }

  #count(skillId: string, change: number): void {
    const count = (this.#runningBySkill.get(skillId) ?? 0) + change;
    if (count === 0) this.#runningBySkill.delete(skillId);
    else this.#runningBySkill.set(skillId, count);
  }
}
