import type { Call } from '../../../core/call.js';
import { type ErrorCode, SkillError } from '../../../core/errors.js';
import type { CallResult } from '../../../core/result.js';
import { recoverCalls } from '../../../pipeline/journal/recover.js';
import { failureOf, ROW_IDENTITY, type RowIdentity } from '../../../pipeline/journal/rows.js';
import type { NodeContext } from './parts.js';

/** `none`: no node has begun the call, or one has and left no trace. `result` is a guess unless it is `kept`. */
export type RowState = { state: 'none' | 'running' | 'queued' } | { state: 'ended'; result: CallResult; kept: boolean };

interface Row extends RowIdentity {
  status: 'queued' | 'running' | 'waiting' | 'done';
  result: string | null;
  error_code: ErrorCode | null;
  error_message: string | null;
  binding: number;
}

/** A worker died or stopped before the call could have had an effect. A workflow's id is in the keys of its steps, and serves once. */
const CUT_SHORT = `status = 'done' AND binding = 0 AND job IS NULL
  AND (error_code = 'CANCELLED' OR error_code = 'PROCESS_CRASHED' AND attempts = 0)`;

/**
 * Writes the row under the call's id, which every node must write before an effect. Once this gives true, no delivery of
 * the call can have one, and the row is this node's to end.
 */
export function fence({ journal }: NodeContext, call: Call): Promise<boolean> {
  return journal.claim({ ...call, idempotencyKey: undefined }, undefined);
}

/**
 * What the store knows of a call whose worker has stopped reporting. A row that would block a safe resend is removed.
 */
export async function readRow({ db, lease }: NodeContext, callId: string): Promise<RowState> {
  const [row] = await db.read<Row>(
    `SELECT ${ROW_IDENTITY}, status, result, error_code, error_message, binding FROM calls WHERE id = ?`,
    [callId],
  );
  if (!row) return { state: 'none' };
  if (row.status === 'running') await recoverCalls(db, lease, callId);
  if (row.status === 'running' || row.status === 'queued') return { state: row.status };
  const sql = `DELETE FROM calls WHERE id = ? AND ${CUT_SHORT} RETURNING id`;
  if (!row.binding && (await db.write([{ sql, params: [callId], required: true }]))) return { state: 'none' };
  if (row.result) return { state: 'ended', result: JSON.parse(row.result) as CallResult, kept: true };
  return { state: 'ended', result: failureOf(row, lostResult(row)), kept: false };
}

function lostResult({ error_code, error_message, binding }: Row): SkillError {
  const options = binding ? { retryable: false, details: { effect: 'possible' } } : {};
  if (error_code) return new SkillError(error_code, error_message ?? 'The call failed on a worker.', options);
  const message = 'The call succeeded, but its output was lost on the way from the worker. Do not repeat it.';
  return new SkillError('STORE_UNAVAILABLE', message, options);
}
