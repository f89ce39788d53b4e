import { DAY_MS } from '../core/durations.js';
import type { Database } from '../store/database.js';

const KEPT_MS = 30 * DAY_MS;

/** How many digests to look up at once. */
export const CACHE_BATCH = 100;

/** What is kept under these digests. Reading an entry keeps it for another month. */
export async function recall(db: Database, digests: string[]): Promise<Map<string, string>> {
  const rows = await db.read<{ digest: string; value: string; used_at: number }>(
    `SELECT digest, value, used_at FROM search_cache WHERE digest IN (${digests.map(() => '?').join(', ')})`,
    digests,
  );
  const now = Date.now();
  const each = rows.filter(({ used_at }) => used_at < now - DAY_MS).map(({ digest }) => [now, digest]);
  if (each.length > 0) await db.write([{ sql: 'UPDATE search_cache SET used_at = ? WHERE digest = ?', each }]);
  return new Map(rows.map(({ digest, value }) => [digest, value]));
}

/** Keeps these, and drops what has gone unread for a month. */
export async function remember(db: Database, entries: [digest: string, value: string][]): Promise<void> {
  const now = Date.now();
  await db.write([
    {
      sql: `INSERT INTO search_cache (digest, value, used_at) VALUES (?, ?, ?)
        ON CONFLICT (digest) DO UPDATE SET value = excluded.value, used_at = excluded.used_at`,
      each: entries.map((entry) => [...entry, now]),
    },
    { sql: 'DELETE FROM search_cache WHERE used_at < ?', params: [now - KEPT_MS] },
  ]);
}
