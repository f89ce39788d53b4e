import { isAdmin, requireAdmin, requireIdentity } from '../access/permissions.js';
import type { CallLog } from '../observe/call-log.js';
import { findCall, listCalls } from '../observe/call-queries.js';
import type { CallQuery, CallRecord, Page, Settlement } from '../skill/call-record.js';
import type { Caller } from '../skill/caller.js';
import { SkillError } from '../skill/errors.js';
import type { CallResult, Failure } from '../skill/result.js';
import type { Settings } from '../skill/settings.js';
import type { Database } from '../store/database.js';
import { type Ending, endRow, failureOf } from './journal/rows.js';

export interface CallDeskParts {
  db: Database;
  callLog: CallLog;
  settings: () => Settings;
  /** Stops an async call at once if it runs in this process. */
  cancelHere(callId: string): void;
}

/** What people do about calls that were made earlier. A caller sees only its own; an admin sees all. */
export class CallDesk {
  readonly #parts: CallDeskParts;

  constructor(parts: CallDeskParts) {
    this.#parts = parts;
  }

  async list(caller: Caller, query: CallQuery): Promise<Page<CallRecord>> {
    requireIdentity(caller, 'list calls');
    if (!isAdmin(caller) && (query.caller ?? caller.id) !== caller.id) return { items: [] };
    await this.#parts.callLog.flush();
    return listCalls(this.#parts.db, isAdmin(caller) ? query : { ...query, caller: caller.id });
  }

  async get(caller: Caller, callId: string): Promise<CallRecord> {
    requireIdentity(caller, 'look up a call');
    const { db, callLog } = this.#parts;
    const record = (await findCall(db, callId)) ?? (await callLog.flush().then(() => findCall(db, callId)));
    if (record && (isAdmin(caller) || record.caller === caller.id)) return record;
    throw new SkillError(
      'NOT_FOUND',
      `There is no call ${JSON.stringify(callId.slice(0, 64))}. It may have left the log.`,
    );
  }

  async cancel(caller: Caller, callId: string): Promise<CallRecord> {
    const record = await this.get(caller, callId);
    if (record.status === 'done') return record;
    const result = resultOf(record, new SkillError('CANCELLED', 'The call was cancelled before it began.'));
    const ask = 'UPDATE calls SET cancel_requested = 1 WHERE id = ? AND job IS NOT NULL RETURNING id';
    const isAsync = await this.#parts.db.write(
      [{ sql: ask, params: [callId], required: true }, endRow(callId, this.#ending(result), "status = 'queued'")],
      { sync: true },
    );
    if (!isAsync)
      throw new SkillError(
        'INVALID_INPUT',
        `Call ${callId} is not async. Only its caller can cancel it, where it was made.`,
      );
    this.#parts.cancelHere(callId);
    return this.get(caller, callId);
  }

  /** A call settled as succeeded answers its repeats with that output. One settled as failed frees its key. */
  async settle(caller: Caller, callId: string, settlement: Settlement): Promise<CallRecord> {
    requireAdmin(caller, 'settle a call');
    const record = await this.get(caller, callId);
    const noEffect = new SkillError(
      'SKILL_EXECUTION_FAILED',
      `${caller.id} found that this call took no effect. It may be made again.`,
    );
    const { error, ...rest } = resultOf(record, noEffect);
    const result: CallResult =
      settlement.outcome === 'succeeded'
        ? { ...rest, ok: true, output: settlement.output ?? null, version: record.version ?? '' }
        : { ...rest, error };
    const settled = await this.#parts.db.write(
      [
        { ...endRow(callId, this.#ending(result), "error_code = 'OUTCOME_UNKNOWN' AND replayed = 0"), required: true },
        { sql: 'UPDATE calls SET owner = NULL WHERE id = ?', params: [callId] },
      ],
      { sync: true },
    );
    if (settled) return this.get(caller, callId);
    const state = record.replayed ? 'only replayed an earlier call' : `is ${record.error_code ?? record.status}`;
    throw new SkillError('INVALID_INPUT', `Only a call of unknown outcome can be settled, and ${callId} ${state}.`);
  }

  #ending(result: CallResult): Ending {
    return { result, keepResult: true, keepInput: this.#parts.settings().call_log.payloads, binding: result.ok };
  }
}

function resultOf(record: CallRecord, error: SkillError): Failure {
  const { call_id: id, version = null, started_at } = record;
  const failure = failureOf({ ...record, id, version, started_at: Date.parse(started_at) }, error);
  return { ...failure, duration_ms: record.duration_ms ?? failure.duration_ms };
}
