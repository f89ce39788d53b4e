import type { Audit } from '../auth/audit.js';
import { isAdmin, requireIdentity } from '../auth/permissions.js';
import type { Catalog } from '../catalog/catalog.js';
import type { Settings } from '../config/settings.js';
import { type CallQuery, type CallRecord, isOwnCall, type Page, type Settlement } from '../core/call-record.js';
import { type Caller, ownerOf } from '../core/caller.js';
import { messageOf, SkillError } from '../core/errors.js';
import type { Json, JsonObject } from '../core/json.js';
import type { Log } from '../core/log.js';
import type { CallResult, Failure } from '../core/result.js';
import { compileOutput } from '../schema/output.js';
import type { Database } from '../store/database.js';
import type { Lease } from '../store/lease.js';
import type { CallLog } from '../telemetry/call-log.js';
import { findCall, listCalls } from '../telemetry/call-queries.js';
import { findRecentCall } from '../telemetry/recent-call.js';
import type { JobControl } from './job-hooks.js';
import { recoverCalls } from './journal/recover.js';
import { type Ending, endRow, failureOf, REQUEUE_WAITING } from './journal/rows.js';
import { expireApprovals } from './journal/waiting.js';

export interface CallsOptions {
  db: Database;
  lease: Lease;
  log: Log;
  settings: () => Settings;
  audit: Audit;
  catalog: Catalog;
  clustered: boolean;
  callLog: CallLog;
  worker: JobControl;
}

/** What people do about calls that were made earlier. A caller sees only its own; an admin sees all. */
export class Calls {
  readonly #parts: CallsOptions;

  constructor(parts: CallsOptions) {
    this.#parts = parts;
  }

  async list(caller: Caller, query: CallQuery): Promise<Page<CallRecord>> {
    requireIdentity(caller, 'list calls');
    const asksForOthers =
      (query.caller ?? caller.id) !== caller.id || (query.tenant || caller.tenant) !== caller.tenant;
    if (!isAdmin(caller) && asksForOthers) return { items: [] };
    await Promise.all([this.#parts.callLog.flush(), this.#catchUp()]);
    return listCalls(this.#parts.db, query, isAdmin(caller) ? undefined : ownerOf(caller));
  }

  async get(caller: Caller, callId: string): Promise<CallRecord> {
    requireIdentity(caller, 'look up a call');
    const { db, callLog } = this.#parts;
    let record =
      (await findCall(db, callId)) ?? (await callLog.flush().then(() => findRecentCall(this.#parts, callId)));
    // A side effect of a process that died may have no row yet.
    if (record?.status !== 'done') record = await this.#catchUp().then(() => findCall(db, callId));
    if (!record || !(isAdmin(caller) || isOwnCall(caller, record))) {
      throw new SkillError(
        'NOT_FOUND',
        `There is no call ${JSON.stringify(callId.slice(0, 64))}. It may have left the log.`,
      );
    }
    if (record.result && isOwnCall(caller, record)) await this.#noteDelivered(callId);
    const unsettled = record.status === 'done' && record.error_code === 'OUTCOME_UNKNOWN' && !record.replayed;
    const output_schema = unsettled && isAdmin(caller) && this.#outputSchemaOf(record);
    return output_schema ? { ...record, output_schema } : record;
  }

  async cancel(caller: Caller, callId: string, cause?: SkillError): Promise<CallRecord> {
    const { db, worker } = this.#parts;
    const record = await this.get(caller, callId);
    if (record.status === 'done') return record;
    // With a cause, the request is stored all the same, and ends a workflow that later stops to wait.
    if (!record.cancellable && !record.cancel_requested && !cause) throw notAsync(callId);
    const result = resultOf(record, cause ?? new SkillError('CANCELLED', 'The call was cancelled before it began.'));
    const ask = 'UPDATE calls SET cancel_requested = 1 WHERE id = ? AND job IS NOT NULL RETURNING id';
    const stored = await db.write(
      [
        { sql: ask, params: [callId], required: true },
        endRow(callId, this.#ending(result), "status IN ('queued', 'waiting') AND run_started = 0"),
        { sql: `${REQUEUE_WAITING} WHERE id = ? AND status = 'waiting'`, params: [callId] },
      ],
      { sync: true },
    );
    if (!stored) throw notAsync(callId);
    worker.cancel(callId);
    await worker.runNow(callId);
    return this.get(caller, callId);
  }

  /**
   * A call settled as succeeded answers its repeats with that output. One settled as failed frees its key.
   * For a stopped workflow this settles the step that stopped it, and the run goes on.
   */
  async settle(caller: Caller, callId: string, settlement: Settlement): Promise<CallRecord> {
    const { db, audit, worker } = this.#parts;
    audit.requireAdmin(caller, 'settle a call');
    let record = await this.get(caller, callId);
    while (record.waits_for) record = await this.get(caller, record.waits_for);
    const id = record.call_id;
    if (settlement.outcome === 'succeeded' && record.error_code === 'OUTCOME_UNKNOWN')
      this.#checkOutput(record, settlement.output ?? null);
    const noEffect = new SkillError(
      'SKILL_EXECUTION_FAILED',
      `${caller.id} found that this call took no effect. It may be made again.`,
    );
    const { error, ...rest } = resultOf(record, noEffect);
    const result: CallResult =
      settlement.outcome === 'succeeded'
        ? { ...rest, ok: true, output: settlement.output ?? null, version: record.version ?? '' }
        : { ...rest, error };
    const unknown = "status = 'done' AND error_code = 'OUTCOME_UNKNOWN' AND replayed = 0";
    const settled = await db.write(
      [
        { ...endRow(id, this.#ending(result), unknown), required: true },
        {
          sql: 'UPDATE calls SET owner = NULL, settled_by = ?, settled_at = ? WHERE id = ?',
          params: [ownerOf(caller), Date.now(), id],
        },
        audit.statement({
          actor: caller,
          action: 'call.settled',
          subject: id,
          detail: {
            outcome: settlement.outcome,
            skill: record.skill,
            caller: record.caller,
            ...(record.tenant && { tenant: record.tenant }),
            ...(record.idempotency_key && { idempotency_key: record.idempotency_key }),
          },
        }),
      ],
      { sync: true },
    );
    if (!settled) {
      const state = record.replayed ? 'only replayed an earlier call' : `is ${record.error_code ?? record.status}`;
      throw new SkillError('INVALID_INPUT', `Only a call of unknown outcome can be settled, and ${id} ${state}.`);
    }
    await worker.runNow(id);
    return this.get(caller, callId);
  }

  /** With no server running, nothing else would notice that time has passed. A record is still shown if this fails. */
  async #catchUp(): Promise<void> {
    const { db, lease } = this.#parts;
    await Promise.allSettled([recoverCalls(db, lease), expireApprovals(db)]);
  }

  #outputSchemaOf({ skill, version }: CallRecord): JsonObject | undefined {
    return this.#parts.catalog.versionsOf(skill).find((entry) => entry.version === version)?.skill?.manifest
      .output_schema;
  }

  #checkOutput(record: CallRecord, output: Json): void {
    try {
      compileOutput(this.#outputSchemaOf(record))(output, this.#parts.settings().limits);
    } catch (error) {
      throw new SkillError(
        'INVALID_INPUT',
        `Give the output that repeats of this call should get. ${messageOf(error)}`,
      );
    }
  }

  /** Once its caller has seen an approved call's result, an identical call is a new one. */
  async #noteDelivered(callId: string): Promise<void> {
    const { db } = this.#parts;
    const unseen = 'id = ? AND orphan_digest IS NOT NULL AND approval_digest IS NOT NULL';
    if ((await db.read(`SELECT id FROM calls WHERE ${unseen}`, [callId])).length === 0) return;
    await db.write([{ sql: `UPDATE calls SET orphan_digest = NULL WHERE ${unseen}`, params: [callId] }]);
  }

  #ending(result: CallResult): Ending {
    return { result, keepResult: true, keepInput: this.#parts.settings().call_log.payloads, binding: result.ok };
  }
}

function notAsync(callId: string): SkillError {
  return new SkillError(
    'INVALID_INPUT',
    `Call ${callId} is not async. Only its caller can cancel it, where it was made.`,
  );
}

function resultOf(record: CallRecord, error: SkillError): Failure {
  const { call_id: id, version = null, started_at } = record;
  const failure = failureOf({ ...record, id, version, started_at: Date.parse(started_at) }, error);
  return { ...failure, duration_ms: record.duration_ms ?? failure.duration_ms };
}
