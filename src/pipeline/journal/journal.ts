import type { ProjectKey } from '../../auth/project-key.js';
import type { Settings } from '../../config/settings.js';
import type { Call } from '../../core/call.js';
import { needsSettling } from '../../core/call-record.js';
import { ownerOf } from '../../core/caller.js';
import { SkillError } from '../../core/errors.js';
import { storedInput, storedResult } from '../../core/invoker-secrets.js';
import type { CallResult, Failure } from '../../core/result.js';
import type { Database, SqlValue, Statement } from '../../store/database.js';
import type { Lease } from '../../store/lease.js';
import { type CallLog, stepOf } from '../../telemetry/call-log.js';
import { outcomeUnknown } from '../outcome-unknown.js';
import { pause } from '../pause.js';
import { Repeat } from '../stage.js';
import { EffectLog } from './effect-log.js';
import { keptResult } from './kept-result.js';
import { OrphanResults } from './orphan-results.js';
import { findEndedTwin, findOrphan, findTwin, mayBeResent, orphanDigest } from './orphans.js';
import { endRow, jobColumns } from './rows.js';
import { sentJson } from './sent-json.js';
import { inputAhead } from './unsettled.js';

/** Time for another node to notice a lost connection, and to store that. */
const TWIN_GRACE_MS = 100;

interface JournalOptions {
  db: Database;
  lease: Lease;
  key: ProjectKey;
  settings: () => Settings;
  clustered: boolean;
}

/** The rows that are written before a call runs, so that no crash can double it or lose it. */
export class Journal {
  readonly db: Database;
  readonly lease: Lease;
  readonly key: ProjectKey;
  readonly #callLog: CallLog;
  readonly #settings: () => Settings;
  /** Absent in a cluster, where a call's own row is what stops a redelivery. */
  readonly #effects: EffectLog | undefined;
  readonly orphans: OrphanResults;

  constructor({ db, lease, key, settings, clustered }: JournalOptions, callLog: CallLog) {
    this.key = key;
    this.db = db;
    this.lease = lease;
    this.#callLog = callLog;
    this.#settings = settings;
    this.orphans = new OrphanResults(this, callLog);
    this.#effects = clustered ? undefined : new EffectLog(lease, callLog, () => settings().call_log.payloads);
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
      const columns = {
        ...key,
        ...jobColumns(this.key, call, call.versionRange, input),
        status: 'queued',
        owner: null,
      };
      rows = await this.db.write([this.#insert(call, columns)], { sync: true });
    } else {
      rows = await this.lease.take([this.#insert(call, key)]);
    }
    return (call.journal.hasRow = rows !== undefined);
  }

  /** The last step before a keyed or async call's effect. After it, a crash means an unknown outcome. */
  async markEffect(call: Call): Promise<void> {
    const sql =
      "UPDATE calls SET effect = 1, attempts = ?, version = ?, input = coalesce(input, ?) WHERE id = ? AND owner = ? AND status = 'running' RETURNING id";
    const params = [
      call.attempts,
      call.skill?.version ?? null,
      inputAhead(storedInput(call)),
      call.id,
      this.lease.owner,
    ];
    if (!(await this.db.write([{ sql, params, required: true }], { sync: true }))) throw takenOver();
  }

  /** Records a side effect that has no key. Returns whether its caller has an orphan that it might be a resend of. */
  holdEffect(call: Call, { resumable }: { resumable: boolean }): Promise<boolean> {
    if (resumable || !this.#effects) return this.#holdInRow(call);
    return this.#effects.begin(call, this.#inputOfEffect(call));
  }

  #inputOfEffect(call: Call): string {
    const input = storedInput(call);
    return this.#settings().call_log.payloads ? input : inputAhead(input);
  }

  async #holdInRow(call: Call): Promise<boolean> {
    const digest = mayBeResent(call) ? orphanDigest(call) : null;
    const rows = await this.lease.take<{ twin?: string }>([
      this.#insert(call, { effect: 1, input: this.#inputOfEffect(call), sent_digest: digest }),
      findOrphan(call),
      ...(digest === null ? [] : [findTwin(call, digest)]),
      ...(digest !== null && call.received ? [findEndedTwin(call, digest, Date.now() - TWIN_GRACE_MS)] : []),
    ]);
    // A queue has delivered this call before.
    if (!rows) throw await this.#repeatOf(call);
    call.journal.hasRow = true;
    if (!rows.some(({ twin }) => twin)) return rows.length === 2;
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
      ...jobColumns(this.key, call, call.skill?.version, call.inputJson),
      run_started: started ? 1 : 0,
      effect: 0,
      ...(approval && { approval_digest: approval.digest, approval_until: approval.until }),
      ...(approval && unkeyed && { orphan_digest: orphanDigest(call) }),
    };
    const sql = `UPDATE calls SET ${Object.keys(columns)
      .map((name) => `${name} = ?`)
      .join(', ')}
      WHERE id = ? AND owner = ? AND status = 'running' RETURNING id`;
    const update: Statement = { sql, params: [...Object.values(columns), call.id, this.lease.owner], required: true };
    if (
      !(await this.lease.take(call.journal.hasRow ? [...this.ownRow(call), update] : [this.#insert(call, columns)], {
        sync: true,
      }))
    )
      throw takenOver();
    call.journal.hasRow = call.journal.resumable = true;
  }

  async countWaiting({ caller, skillId }: Call): Promise<number> {
    const sql = "SELECT count(*) AS waiting FROM calls WHERE status = 'waiting' AND caller = ? AND skill = ?";
    return (await this.db.read<{ waiting: number }>(sql, [ownerOf(caller), skillId]))[0]?.waiting ?? 0;
  }

  /** Lets go of a resumable call until a person acts. Repeats get `result` meanwhile. */
  suspend(call: Call, result: Failure, waitsFor: string | undefined): Promise<boolean> {
    const sql = `UPDATE calls SET status = 'waiting', owner = NULL, waits_for = ?, result = ?, error_code = ?, error_message = ?
      WHERE id = ? AND owner = ? AND status = 'running'`;
    const { code, message } = result.error;
    return this.persist(
      [{ sql, params: [waitsFor ?? null, JSON.stringify(result), code, message, call.id, this.lease.owner] }],
      true,
    );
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
    const input = (unknown && storedInput(call)) || undefined;
    const keepResult = awaited || payloads;
    const stored = keepResult ? storedResult(call.invokerSecrets, result) : undefined;
    const ending = { result, stored, keepResult, keepInput: payloads || unknown, input, binding };
    const durable = awaited || deliveries.length > 0;
    const end = endRow(call.id, ending, 'owner = ?', [this.lease.owner]);
    const written = this.persist([...this.ownRow(call), end, ...deliveries], durable);
    return durable ? written : undefined;
  }

  /** Gives an async call that has had no effect back to the queue. */
  requeue(call: Call): Promise<boolean> {
    const sql =
      "UPDATE calls SET status = 'queued', owner = NULL, effect = 0 WHERE id = ? AND owner = ? AND status = 'running'";
    return this.persist([{ sql, params: [call.id, this.lease.owner] }], false);
  }

  /** Gives the call a row of its own, if its effect is so far recorded only in a batch. */
  ownRow({ journal: { effect } }: Call): Statement[] {
    return effect && this.#effects ? [this.#effects.promote(effect)] : [];
  }

  async #repeatOf({ id, cancellation }: Call): Promise<Error> {
    const result = await keptResult(this, id, cancellation);
    const lost = new SkillError('PROCESS_CRASHED', 'This call was begun on another node, and its result is not kept.');
    return result ? new Repeat(id, result) : outcomeUnknown(id, lost);
  }

  #insert(call: Call, more: Record<string, SqlValue>): Statement {
    const columns = {
      id: call.id,
      trace_id: call.traceId,
      parent_id: call.lineage?.parentId ?? null,
      step: stepOf(call),
      skill: call.skillId,
      version: call.skill?.version ?? null,
      caller: ownerOf(call.caller),
      door: call.caller.door,
      started_at: call.startedAt,
      status: 'running',
      owner: this.lease.owner,
      input: this.#settings().call_log.payloads ? storedInput(call) : null,
      ...more,
    };
    const names = Object.keys(columns);
    return {
      sql: `INSERT INTO calls (${names.join(', ')}) VALUES (?${', ?'.repeat(names.length - 1)}) ON CONFLICT DO NOTHING RETURNING id`,
      params: Object.values(columns),
      required: true,
    };
  }

  /**
   * The effect has happened whether or not the store accepts the write, so a failed write returns false and is retried.
   */
  async persist(statements: Statement[], sync: boolean): Promise<boolean> {
    const written = await this.tryWrite(statements, sync);
    if (!written) this.#callLog.update(statements);
    return written;
  }

  tryWrite(statements: Statement[], sync: boolean): Promise<boolean> {
    return this.db.write(statements, { sync }).then(
      () => true,
      () => false,
    );
  }
}

function takenOver(): SkillError {
  const message = 'This process stalled, and another took the call over. Nothing ran here; try again.';
  return new SkillError('OVERLOADED', message, { details: { retry_after_ms: 0 } });
}
