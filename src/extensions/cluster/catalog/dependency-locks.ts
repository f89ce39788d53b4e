import type { JsonObject } from '../../../core/json.js';
import type { Database } from '../../../store/database.js';
import { digestOf } from '../../../store/digest.js';

/** Gives every node the same lockfile for npm dependencies that came with none: the first one that was stored. */
export async function agreeOnLock(
  db: Database,
  wanted: JsonObject,
  resolve: () => Promise<JsonObject>,
): Promise<JsonObject> {
  const key = digestOf([JSON.stringify(wanted)]);
  const read = 'SELECT lockfile FROM dependency_locks WHERE wanted = ?';
  for (;;) {
    const [row] = await db.read<{ lockfile: string }>(read, [key]);
    if (row) return JSON.parse(row.lockfile) as JsonObject;
    const sql = 'INSERT INTO dependency_locks (wanted, lockfile) VALUES (?, ?) ON CONFLICT DO NOTHING';
    await db.write([{ sql, params: [key, JSON.stringify(await resolve())] }], { sync: true });
  }
}
