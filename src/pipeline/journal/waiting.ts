import { SkillError } from '../../core/errors.js';
import type { Database, Statement } from '../../store/database.js';
import { endRow, failureOf, REQUEUE_WAITING, ROW_IDENTITY, type RowIdentity } from './rows.js';

export const AWAITS_APPROVAL = "status = 'waiting' AND waits_for IS NULL";

/** Queues the runs that waited for a call which has now ended in a known way: for any, or for the one named. */
export async function wakeWaiters(db: Database, callId?: string): Promise<string[]> {
  const free = `status = 'waiting' AND waits_for ${callId ? '= ?' : 'IS NOT NULL'} AND NOT EXISTS (
    SELECT 1 FROM calls AS cause WHERE cause.id = calls.waits_for
    AND (cause.status <> 'done' OR cause.error_code = 'OUTCOME_UNKNOWN'))`;
  const params = callId ? [callId] : [];
  if ((await db.read(`SELECT id FROM calls WHERE ${free} LIMIT 1`, params)).length === 0) return [];
  const rows = await db.write<{ id: string }>([{ sql: `${REQUEUE_WAITING} WHERE ${free} RETURNING id`, params }]);
  return rows?.map(({ id }) => id) ?? [];
}

export async function expireApprovals(db: Database): Promise<void> {
  const sql = `SELECT ${ROW_IDENTITY} FROM calls WHERE ${AWAITS_APPROVAL} AND approval_until <= ? LIMIT 1000`;
  const rows = await db.read<RowIdentity>(sql, [Date.now()]);
  const expired = new SkillError(
    'APPROVAL_REQUIRED',
    'Nobody approved this call in time. Nothing ran; make a new call to ask again.',
    {
      details: { cause: 'expired' },
    },
  );
  if (rows.length > 0) await db.write(rows.map((row) => denyRow(row, expired)));
}

/** Ends a call that was not approved. It keeps its key, so that a repeat learns of the refusal and does not ask again. */
export function denyRow(row: RowIdentity, error: SkillError): Statement {
  return endRow(
    row.id,
    { result: failureOf(row, error), keepResult: true, keepInput: false, binding: true },
    AWAITS_APPROVAL,
  );
}
