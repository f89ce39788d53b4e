import { HOUR_MS } from '../core/durations.js';
import type { Database, Statement } from '../store/database.js';
import type { Slot } from './store.js';

/** A user's sessions share one count. */
export interface Allowance extends Omit<Slot, 'session'> {
  limit: number;
}

/** Counts one use of each, or of none if any is spent: then it gives that one. An hour starts with its first use. */
export async function countUse(
  db: Database,
  allowances: Allowance[],
): Promise<(Allowance & { retryAfterMs: number }) | undefined> {
  // One order of locks for all nodes.
  const ordered = allowances.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  for (;;) {
    const now = Date.now();
    if (await db.write(ordered.map((allowance) => oneMore(allowance, now)))) return undefined;
    for (const allowance of allowances) {
      const { owner, skill, name, limit } = allowance;
      const sql =
        'SELECT since FROM secret_uses WHERE owner = ? AND skill = ? AND name = ? AND uses >= ? AND since > ?';
      const [spent] = await db.read<{ since: number }>(sql, [owner, skill, name, limit, now - HOUR_MS]);
      if (spent) return { ...allowance, retryAfterMs: spent.since + HOUR_MS - now };
    }
    // Another process began a new hour between the write and the read.
  }
}

function oneMore({ owner, skill, name, limit }: Allowance, now: number): Statement {
  const sql = `INSERT INTO secret_uses (owner, skill, name, since, uses) VALUES (?, ?, ?, ?, 1)
    ON CONFLICT (owner, skill, name) DO UPDATE SET
      uses = CASE WHEN secret_uses.since > ? THEN secret_uses.uses + 1 ELSE 1 END,
      since = CASE WHEN secret_uses.since > ? THEN secret_uses.since ELSE excluded.since END
    WHERE secret_uses.since <= ? OR secret_uses.uses < ? RETURNING name`;
  const hourAgo = now - HOUR_MS;
  return { sql, params: [owner, skill, name, now, hourAgo, hourAgo, hourAgo, limit], required: true };
}
