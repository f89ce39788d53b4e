import type { Settings } from '../config/settings.js';
import { DAY_MS, HOUR_MS } from '../core/durations.js';
import { firstIdAt } from '../core/ids.js';
import type { Log } from '../core/log.js';
import type { Database } from '../store/database.js';
import { rewindFutureTimes, type StoredTime } from '../store/future-times.js';
import { UNCOUNTED, UNSETTLED } from '../store/migrations/009-insight.js';
import { repeat } from '../store/repeat.js';

/** Small enough that the writes which calls wait for get their turn in between. */
const CHUNK_ROWS = 2000;
const PRUNE_EVERY_MS = 60_000;

/** Prunes the log about once a minute, whichever of the project's processes gets there first. */
export function keepPruning(
  db: Database,
  settings: () => Settings,
  log: Log,
  storedTimes: StoredTime[] = [],
): { close(): Promise<void> } {
  const pruneIfDue = async (mayGoOn: () => boolean): Promise<void> => {
    const now = Date.now();
    const [last] = await db.read<{ at: number }>("SELECT at FROM chores WHERE name = 'prune'");
    if (last && Math.abs(now - last.at) < PRUNE_EVERY_MS) return;
    const sql = "INSERT INTO chores (name, at) VALUES ('prune', ?) ON CONFLICT (name) DO UPDATE SET at = excluded.at";
    // A count of a secret's uses says nothing after its hour, and its user may never come back.
    const pastUses = { sql: 'DELETE FROM secret_uses WHERE since <= ?', params: [now - HOUR_MS] };
    await db.write([{ sql, params: [now] }, pastUses]);
    await rewindFutureTimes(db, storedTimes);
    // A project that no long-lived process opens has its rollups kept here.
    await (await import('./rollups/roll-up.js')).rollUp(db, mayGoOn);
    await forgetResults(db, settings().call_log.payloads, mayGoOn);
    await pruneCalls(db, settings().call_log, mayGoOn);
  };
  let stopped = false;
  const pruning = repeat({ what: 'prune the call log', everyMs: PRUNE_EVERY_MS, log }, () =>
    pruneIfDue(() => !stopped),
  );
  return {
    async close(): Promise<void> {
      stopped = true;
      pruning.stop();
      // A project that only ever sees short commands is pruned too, a little at a time. The next one may do it instead.
      const until = Date.now() + 50;
      await pruneIfDue(() => Date.now() < until).catch(() => {});
    },
  };
}

/**
 * Removes calls past the log's age or count limit. A call that holds a key or an async result stays for its 7 days, and
 * one of unknown outcome until it is settled. None goes before it is in the rollups.
 */
async function pruneCalls(
  db: Database,
  { retention_days, max_calls }: Settings['call_log'],
  mayGoOn: () => boolean,
): Promise<void> {
  const now = Date.now();
  const [excess] = await db.read<{ id: string }>('SELECT id FROM calls ORDER BY id DESC LIMIT 1 OFFSET ?', [max_calls]);
  const byAge = firstIdAt(now - retention_days * DAY_MS);
  const last = excess && excess.id > byAge ? excess.id : byAge;
  let after = '';
  do {
    const chunk = await db.read<{ id: string }>('SELECT id FROM calls WHERE id > ? AND id <= ? ORDER BY id LIMIT ?', [
      after,
      last,
      CHUNK_ROWS,
    ]);
    const end = chunk.at(-1)?.id;
    if (!end) return;
    const sql = `DELETE FROM calls WHERE id > ? AND id <= ? AND status = 'done' AND coalesce(keep_until, 0) < ?
      AND (replayed = 1 OR coalesce(error_code, '') <> 'OUTCOME_UNKNOWN') AND NOT (${UNCOUNTED})`;
    await db.write([{ sql, params: [after, end, now] }]);
    after = end;
  } while (mayGoOn());
}

/** A key and its result last 7 days, even where the row stays longer. Those of an unknown outcome last until it is settled. */
async function forgetResults(db: Database, keepPayloads: boolean, mayGoOn: () => boolean): Promise<void> {
  const sql = `UPDATE calls SET keep_until = NULL, idempotency_key = NULL, orphan_digest = NULL ${keepPayloads ? '' : ', result = NULL'}
    WHERE id IN (SELECT id FROM calls WHERE keep_until < ? AND (${UNSETTLED}) IS NOT TRUE LIMIT ${CHUNK_ROWS}) RETURNING id`;
  while ((await db.write([{ sql, params: [Date.now()] }]))?.length === CHUNK_ROWS && mayGoOn());
}
