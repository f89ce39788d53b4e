import type { Settings } from '../../config/settings.js';
import type { Call } from '../../core/call.js';
import { needsSettling } from '../../core/call-record.js';
import { ownerOf, possibleOwners } from '../../core/caller.js';
import type { Cancellation } from '../../core/cancellation.js';
import { SkillError } from '../../core/errors.js';
import type { CallResult, Failure } from '../../core/result.js';
import { MS_PER_PRIORITY_POINT } from '../../core/wait-queue.js';
import type { Database, SqlValue, Statement } from '../../store/database.js';
import type { Lease } from '../../store/lease.js';
import { UNSETTLED } from '../../store/migrations/009-insight.js';
import type { CallLog } from '../../telemetry/call-log.js';
import { outcomeUnknown } from '../outcome-unknown.js';
import { pause } from '../pause.js';
import { Repeat } from '../stage.js';
import { EffectLog } from './effect-log.js';
import { findOrphan, findTwins, LIVE_ORPHAN, MAX_TWINS, mayBeResent, orphanDigest } from './orphans.js';
import { recoverCalls } from './recover.js';
import { endRow, type Job, ORPHAN_MS } from './rows.js';
import { sentJson } from './sent-json.js';
import { inputAhead } from './unsettled.js';

export interface KeyHolder {
  id: string;
  sent_digest: string | null;
  input_digest: string;
  /** Null unless the call is stored so that it runs whatever becomes of its caller. */
  job_rank: number | null;
}

interface KeyRow extends KeyHolder {
  caller: string;
  tenant_unknown: number;
  keep_until: number | null;
}

const FIND_KEY = `SELECT id, caller, tenant_unknown, sent_digest, input_digest, job_rank,
  CASE WHEN ${UNSETTLED} THEN NULL ELSE keep_until END AS keep_until FROM calls
  WHERE caller IN (?, ?, ?) AND skill = ? AND idempotency_key = ?`;
const MAX_POLL_MS = 200;
/** Time for another node to notice a lost connection, and to store that. */
const TWIN_GRACE_MS = 100;
/** Time for the node that lost a caller to store the result that a worker gave it. */
const RESULT_WAIT_MS = 5000;
const MARK_ORPHAN = "UPDATE calls SET orphan_digest = ? WHERE id = ? AND (status <> 'done' OR binding = 1)";
/** How long a repeat waits for an async call that no server has started. */
const QUEUED_WAIT_MS = 30_000;

/** The rows that are written before a call runs, so that no crash can double it or lose it. */
export class Journal {
  readonly #db: Database;
  readonly #lease: Lease;
  readonly #callLog: CallLog;
  readonly #settings: () => Settings;
  /** Absent in a cluster, where a call's own row is what stops a redelivery. */
  readonly #effects: EffectLog | undefined;
  /** Orphans whose mark the store refused. It waits in the call log, where no query finds it. */
  readonly #unmarked = new Set<string>();

  constructor(db: Database, lease: Lease, callLog: CallLog, settings: () => Settings) {
    this.#db = db;
    this.#lease = lease;
    this.#callLog = callLog;
    this.#settings = settings;
    this.#effects = settings().cluster ? undefined : new EffectLog(lease, callLog, () => settings().call_log.payloads);
  }

  async keyHolder({ caller, skillId, idempotencyKey = '' }: Call): Promise<KeyHolder | undefined> {
    const rows = await this.#db.read<KeyRow>(FIND_KEY, [...possibleOwners(caller), skillId, idempotencyKey]);
    const isLive = ({ keep_until }: KeyRow): boolean => !keep_until || keep_until > Date.now();
    const own = rows.find((row) => row.caller === ownerOf(caller));
    if (own && isLive(own)) return own;
    if (own) await this.#db.write([{ sql: 'UPDATE calls SET idempotency_key = NULL WHERE id = ?', params: [own.id] }]);
    if (rows.some((row) => row.tenant_unknown === 1 && isLive(row))) throw keyOfUnknownTenant();
    return undefined;
  }

  /** Takes the call's key, and queues it if it is async. Returns false when another call holds the key. */
  async claim(call: Call, inputDigest: string | undefined): Promise<boolean> {
    const key = {
      idempotency_key: call.idempotencyKey ?? null,
      sent_digest: call.journal.sentDigest ?? inputDigest ?? null,
      input_digest: inputDigest ?? null,
    };
    let rows: unknown[] | undefined;
    if (call.mode === 'queued') {
      // Another version may be current by the time it runs, and has its own defaults.
      const input = await sentJson(call.sent ?? {});
      const columns = { ...key, ...jobColumns(call, call.versionRange, input), status: 'queued', owner: null };
      rows = await this.#db.write([this.#insert(call, columns)], { sync: true });
    } else {
      rows = await this.#lease.take([this.#insert(call, key)]);
    }
    return (call.journal.hasRow = rows !== undefined);
  }

  /** The last step before a keyed or async call's effect. After it, a crash means an unknown outcome. */
  async markEffect(call: Call): Promise<void> {
    const sql =
      "UPDATE calls SET effect = 1, attempts = ?, version = ?, input = coalesce(input, ?) WHERE id = ? AND owner = ? AND status = 'running' RETURNING id";
    const params = [call.attempts, call.skill?.version ?? null, inputAhead(call.inputJson), call.id, this.#lease.owner];
    if (!(await this.#db.write([{ sql, params, required: true }], { sync: true }))) throw takenOver();
  }

  /** If so, any call might be a resend, whatever `holdEffect` has found. */
  get hasUnmarkedOrphans(): boolean {
    return this.#unmarked.size > 0;
  }

  /** Records a side effect that has no key. Returns whether its caller has an orphan that it might be a resend of. */
  holdEffect(call: Call, { resumable }: { resumable: boolean }): Promise<boolean> {
    if (resumable || !this.#effects) return this.#holdInRow(call);
    return this.#effects.begin(call, this.#inputOfEffect(call));
  }

  #inputOfEffect({ inputJson }: Call): string {
    return this.#settings().call_log.payloads ? inputJson : inputAhead(inputJson);
  }

  async #holdInRow(call: Call): Promise<boolean> {
    const digest = mayBeResent(call) ? orphanDigest(call) : null;
    const rows = await this.#lease.take<{ twin?: string }>([
      this.#insert(call, { effect: 1, input: this.#inputOfEffect(call), sent_digest: digest }),
      findOrphan(call),
      ...(digest === null ? [] : [findTwins(call, digest)]),
    ]);
    // A queue has delivered this call before.
    if (!rows) throw await this.#repeatOf(call);
    call.journal.hasRow = true;
    const twins = rows.filter(({ twin }) => twin).length;
    if (twins === 0 || twins > MAX_TWINS) return rows.length - twins === 2;
    await pause(TWIN_GRACE_MS, call.cancellation);
    return true;
  }

  /** Stores all that any process needs to start the call again, on this version of its skill. */
  async makeResumable(
    call: Call,
    options: { started: boolean; approval?: { digest: string; until: number } },
  ): Promise<void> {
    const { started, approval } = options;
    const unkeyed = call.mode === 'direct' && call.idempotencyKey === undefined;
    const columns = {
      ...jobColumns(call, call.skill?.version, call.inputJson),
      run_started: started ? 1 : 0,
      effect: 0,
      ...(approval && { approval_digest: approval.digest, approval_until: approval.until }),
      ...(approval && unkeyed && { orphan_digest: orphanDigest(call) }),
    };
    const sql = `UPDATE calls SET ${Object.keys(columns)
      .map((name) => `${name} = ?`)
      .join(', ')}
      WHERE id = ? AND owner = ? AND status = 'running' RETURNING id`;
    const update: Statement = { sql, params: [...Object.values(columns), call.id, this.#lease.owner], required: true };
    if (
      !(await this.#lease.take(call.journal.hasRow ? [...this.#ownRow(call), update] : [this.#insert(call, columns)], {
        sync: true,
      }))
    )
      throw takenOver();
    call.journal.hasRow = call.journal.resumable = true;
  }

  /**
   * Throws a `Repeat` if an identical call without a key has a result that its caller never got: its connection was
   * lost, or it waited for approval. A final result is given once, and is used up only when it is in hand.
   */
  async answerFromOrphan(call: Call): Promise<void> {
    const find = `SELECT id FROM calls WHERE ${LIVE_ORPHAN} AND orphan_digest = ? LIMIT 1`;
    const take = 'UPDATE calls SET orphan_digest = NULL WHERE id = ? AND orphan_digest IS NOT NULL RETURNING id';
    const digest = orphanDigest(call);
    if (this.hasUnmarkedOrphans) await this.#storeMarks();
    for (;;) {
      const [orphan] = await this.#db.read<{ id: string }>(find, [
        ownerOf(call.caller),
        call.skillId,
        Date.now(),
        digest,
      ]);
      const result = orphan && (await this.keptResult(orphan.id, call.cancellation));
      if (!result) return;
      const interim = !result.ok && result.error.details.waiting === true;
      if (interim || (await this.#db.write([{ sql: take, params: [orphan.id], required: true }])))
        throw new Repeat(orphan.id, result);
    }
  }

  async countWaiting({ caller, skillId }: Call): Promise<number> {
    const sql = "SELECT count(*) AS waiting FROM calls WHERE status = 'waiting' AND caller = ? AND skill = ?";
    return (await this.#db.read<{ waiting: number }>(sql, [ownerOf(caller), skillId]))[0]?.waiting ?? 0;
  }

  /** Lets go of a resumable call until a person acts. Repeats get `result` meanwhile. */
  suspend(call: Call, result: Failure, waitsFor: string | undefined): Promise<boolean> {
    const sql = `UPDATE calls SET status = 'waiting', owner = NULL, waits_for = ?, result = ?, error_code = ?, error_message = ?
      WHERE id = ? AND owner = ? AND status = 'running'`;
    const { code, message } = result.error;
    return this.persist(
      [{ sql, params: [waitsFor ?? null, JSON.stringify(result), code, message, call.id, this.#lease.owner] }],
      true,
    );
  }

  markOrphan(call: Call): void {
    call.journal.orphaned = true;
    // A mark that is written late may find the call ended, with no result to give.
    const statements = [...this.#ownRow(call), { sql: MARK_ORPHAN, params: [orphanDigest(call), call.id] }];
    this.#db.write(statements, { sync: true }).catch(() => {
      this.#unmarked.add(call.id);
      this.#callLog.update(statements);
    });
  }

  /** For a call that a worker has. If this write fails, the worker's own mark and `keepForResend` remain. */
  markOrphanElsewhere(call: Call): void {
    this.#db.write([{ sql: MARK_ORPHAN, params: [orphanDigest(call), call.id] }]).catch(() => {});
  }

  /** Stores what a worker answered before it heard that the caller was gone. */
  async keepForResend(call: Call, result: CallResult): Promise<void> {
    // This is the sender's word that it has no answer.
    if (!result.ok && result.error.code === 'STORE_UNAVAILABLE') return;
    const sql = `UPDATE calls SET orphan_digest = ?, result = ?, keep_until = ?
      WHERE id = ? AND result IS NULL AND job IS NULL AND (status <> 'done' OR binding = 1)`;
    const params = [orphanDigest(call), JSON.stringify(result), Date.now() + ORPHAN_MS, call.id];
    await this.persist([{ sql, params }], true);
  }

  /** Comes before the call's result is logged, or its row ended. */
  endEffect({ journal: { effect } }: Call, result: CallResult): void {
    if (effect) this.#effects?.end(effect, result);
  }

  close(): void {
    this.#effects?.close();
  }

  /** Ends the call's row. Where a repeat may ask for the result, the returned promise waits for its commit. */
  finish(call: Call, result: CallResult, deliveries: Statement[]): Promise<boolean> | undefined {
    const { payloads } = this.#settings().call_log;
    const awaited = call.idempotencyKey !== undefined || call.journal.resumable || call.journal.orphaned;
    const binding = result.ok || call.attempt.effectPossible || result.replayed === true || call.approved !== undefined;
    const unknown = needsSettling(result);
    const input = (unknown && call.inputJson) || undefined;
    const ending = { result, keepResult: awaited || payloads, keepInput: payloads || unknown, input, binding };
    const durable = awaited || deliveries.length > 0;
    const end = endRow(call.id, ending, 'owner = ?', [this.#lease.owner]);
    const written = this.persist([...this.#ownRow(call), end, ...deliveries], durable);
    return durable ? written : undefined;
  }

  /** Gives an async call that has had no effect back to the queue. */
  requeue(call: Call): Promise<boolean> {
    const sql =
      "UPDATE calls SET status = 'queued', owner = NULL, effect = 0 WHERE id = ? AND owner = ? AND status = 'running'";
    return this.persist([{ sql, params: [call.id, this.#lease.owner] }], false);
  }

  /** Waits for a call of any process to end. Gives undefined if it ended with neither an output nor an effect. */
  async keptResult(id: string, cancellation: Cancellation): Promise<CallResult | undefined> {
    const giveUpAt = Date.now() + QUEUED_WAIT_MS;
    let resultDueAt: number | undefined;
    for (let pollMs = 2; ; pollMs = Math.min(pollMs * 2, MAX_POLL_MS)) {
      const [row] = await this.#db.read<{
        status: string;
        binding: number;
        result: string | null;
        orphan_digest: string | null;
      }>('SELECT status, binding, result, orphan_digest FROM calls WHERE id = ?', [id]);
      if (!row) return undefined;
      const resultIsDue = row.status === 'done' && row.binding && !row.result && row.orphan_digest;
      if (resultIsDue && Date.now() > (resultDueAt ??= Date.now() + RESULT_WAIT_MS)) throw resultLost(id);
      if (row.status === 'done' && !resultIsDue)
        return row.binding && row.result ? (JSON.parse(row.result) as CallResult) : undefined;
      if (row.status === 'waiting' && row.result) return JSON.parse(row.result) as CallResult;
      if (row.status === 'queued' && Date.now() > giveUpAt) {
        throw new SkillError(
          'OVERLOADED',
          `Async call ${id} holds this key and is still queued. Ask for its result later.`,
          {
            details: { first_call_id: id, retry_after_ms: QUEUED_WAIT_MS },
          },
        );
      }
      if (row.status === 'running' && pollMs === MAX_POLL_MS) await recoverCalls(this.#db, this.#lease, id);
      await pause(pollMs, cancellation);
    }
  }

  async #storeMarks(): Promise<void> {
    const ids = [...this.#unmarked];
    await this.#callLog.flush();
    if (this.#callLog.failure) throw new SkillError('STORE_UNAVAILABLE', this.#callLog.failure);
    for (const id of ids) this.#unmarked.delete(id);
  }

  #ownRow({ journal: { effect } }: Call): Statement[] {
    return effect && this.#effects ? [this.#effects.promote(effect)] : [];
  }

  async #repeatOf({ id, cancellation }: Call): Promise<Error> {
    const result = await this.keptResult(id, cancellation);
    const lost = new SkillError('PROCESS_CRASHED', 'This call was begun on another node, and its result is not kept.');
    return result ? new Repeat(id, result) : outcomeUnknown(id, lost);
  }

  #insert(call: Call, more: Record<string, SqlValue>): Statement {
    const columns = {
      id: call.id,
      trace_id: call.traceId,
      parent_id: call.lineage?.parentId ?? null,
      skill: call.skillId,
      version: call.skill?.version ?? null,
      caller: ownerOf(call.caller),
      door: call.caller.door,
      started_at: call.startedAt,
      status: 'running',
      owner: this.#lease.owner,
      input: this.#settings().call_log.payloads ? call.inputJson : null,
      ...more,
    };
    const names = Object.keys(columns);
    return {
      sql: `INSERT INTO calls (${names.join(', ')}) VALUES (?${', ?'.repeat(names.length - 1)}) ON CONFLICT DO NOTHING RETURNING id`,
      params: Object.values(columns),
      required: true,
    };
  }

  /** What has happened is true whether or not the store takes it now, so a write that fails gives false and is retried. */
  async persist(statements: Statement[], sync: boolean): Promise<boolean> {
    const written = await this.tryWrite(statements, sync);
    if (!written) this.#callLog.update(statements);
    return written;
  }

  tryWrite(statements: Statement[], sync: boolean): Promise<boolean> {
    return this.#db.write(statements, { sync }).then(
      () => true,
      () => false,
    );
  }
}

function jobColumns(call: Call, range: string | undefined, input: string): Record<string, SqlValue> {
  const { caller, priority, sessionId, lineage, traceparent, readOnly } = call;
  return {
    job: JSON.stringify({ caller, priority, sessionId, lineage, traceparent, readOnly, range } satisfies Job),
    job_rank: call.startedAt - priority * MS_PER_PRIORITY_POINT,
    input,
  };
}

function resultLost(id: string): SkillError {
  const message = `An identical call, ${id}, ran after its connection was lost, and its result is not kept. Nothing ran again; the call log tells how it ended.`;
  return new SkillError('STORE_UNAVAILABLE', message, { retryable: false, details: { first_call_id: id } });
}

function takenOver(): SkillError {
  const message = 'This process stalled, and another took the call over. Nothing ran here; try again.';
  return new SkillError('OVERLOADED', message, { details: { retry_after_ms: 0 } });
}

/** To replay the result might give it to another tenant, and to run might double the effect. */
function keyOfUnknownTenant(): SkillError {
  return new SkillError(
    'IDEMPOTENCY_CONFLICT',
    'This idempotency key was used under your id before tenants and sessions were recorded, perhaps by you. Nothing ran. If this is a new request, use a new key. If it is a repeat, ask the operator to run "skillyard assign".',
    { details: { cause: 'tenant_unknown' } },
  );
}
