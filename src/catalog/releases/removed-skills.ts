import { DAY_MS } from '../../core/durations.js';
import type { Statement } from '../../store/database.js';
import type { ReleaseRow } from './release-rows.js';

/** Until then its folder may come back, and the same version must serve again. */
const REMEMBER_MS = 30 * DAY_MS;

/**
 * Notes which skills have gone or come back, and forgets the current version and the schemas of those that are long gone.
 * It changes `rows`, and gives the statements that do the same in the store. What the operator switched off stays off.
 */
export function followRemovals(rows: Map<string, ReleaseRow>, present: ReadonlyMap<string, unknown>): Statement[] {
  const now = Date.now();
  const marked: [number | null, string][] = [];
  const forgotten: [string, number][] = [];
  for (const row of rows.values()) {
    const since = present.has(row.skill) ? null : (row.missing_since ?? now);
    if (since !== row.missing_since) marked.push([(row.missing_since = since), row.skill]);
    if (since === null || since >= now - REMEMBER_MS) continue;
    rows.delete(row.skill);
    forgotten.push([row.skill, now - REMEMBER_MS]);
  }
  // Another process may have seen it come back meanwhile.
  const longGone = 'skill = ? AND missing_since < ?';
  return [
    { sql: 'UPDATE releases SET missing_since = ? WHERE skill = ?', each: marked },
    { sql: `DELETE FROM contracts WHERE skill IN (SELECT skill FROM releases WHERE ${longGone})`, each: forgotten },
    { sql: `DELETE FROM releases WHERE ${longGone}`, each: forgotten },
  ].filter(({ each }) => each.length > 0);
}
