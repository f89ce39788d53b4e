import { callerFields, type RecentCaller } from '../../core/call-record.js';
import { DAY_MS } from '../../core/durations.js';
import { firstIdAt } from '../../core/ids.js';
import type { Database } from '../../store/database.js';

/** Who called a skill, or one version of it, in the last 7 days. */
export async function recentCallers(db: Database, skill: string, version?: string): Promise<RecentCaller[]> {
  const rows = await db.read<{ caller: string; calls: number; last: number }>(
    `SELECT caller, count(*) AS calls, max(started_at) AS last FROM calls
      WHERE skill = ? AND id > ? ${version ? 'AND version = ?' : ''} GROUP BY caller ORDER BY calls DESC`,
    [skill, firstIdAt(Date.now() - 7 * DAY_MS), ...(version ? [version] : [])],
  );
  return rows.map(({ caller, calls, last }) => ({
    ...callerFields(caller),
    calls,
    last_call_at: new Date(last).toISOString(),
  }));
}
