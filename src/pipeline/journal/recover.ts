import { SkillError } from '../../core/errors.js';
import type { Database, Statement } from '../../store/database.js';
import { type Lease, OWNER_IS_GONE } from '../../store/lease.js';
import { outcomeUnknown } from '../outcome-unknown.js';
import { replayEffects } from './effect-log.js';
import { endRow, failureOf, ROW_IDENTITY, type RowIdentity } from './rows.js';

const ABANDONED = `status = 'running' AND owner <> ? AND ${OWNER_IS_GONE}`;

interface AbandonedRow extends RowIdentity {
  effect: number;
  job_rank: number | null;
}

/** Ends, or queues again, the calls of processes whose lease has expired: all of them, or the one named. */
export async function recoverCalls(db: Database, lease: Lease, id?: string): Promise<void> {
  if (!id) await replayEffects(db, lease);
  const abandoned = [lease.owner, Date.now()];
  const rows = await db.read<AbandonedRow>(
    `SELECT ${ROW_IDENTITY}, effect, job_rank FROM calls WHERE ${ABANDONED} ${id ? 'AND id = ?' : ''} LIMIT 5000`,
    id ? [...abandoned, id] : abandoned,
  );
  if (rows.length === 0) return;
  // The owner may only have stalled, so each statement checks again what was read.
  const statements = rows.map((row): Statement => {
    const [condition, values] = [`effect = ? AND ${ABANDONED}`, [row.effect, ...abandoned]];
    if (!row.effect && row.job_rank !== null) {
      const sql = `UPDATE calls SET status = 'queued', owner = NULL WHERE id = ? AND ${condition}`;
      return { sql, params: [row.id, ...values] };
    }
    const crash = new SkillError(
      'PROCESS_CRASHED',
      'The Skillyard process that ran this call ended before the call did.',
    );
    const result = failureOf(row, row.effect ? outcomeUnknown(row.id, crash) : crash);
    // The row keeps its owner: if that process wakes, its true result replaces this one.
    return endRow(
      row.id,
      { result, keepResult: true, keepInput: row.effect === 1, binding: row.effect === 1 },
      condition,
      values,
    );
  });
  await db.write(statements, { sync: true });
}
