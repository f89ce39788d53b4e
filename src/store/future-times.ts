import { HOUR_MS, MINUTE_MS } from '../core/durations.js';
import type { Log } from '../core/log.js';
import type { Database } from './database.js';
import { LEASE_MS } from './lease.js';
import { type Repeating, repeat } from './repeat.js';

/** A time that is no further ahead than this may come from another node's clock, and is simply waited for. */
export const CLOCK_SLACK_MS = MINUTE_MS;
const LOOK_EVERY_MS = 500;

export interface StoredTime {
  table: string;
  column: string;
  /** The furthest in the future that a correct clock can set this time. */
  aheadMs: number;
  /** For a claim, whose holder may be alive: how long it has to renew or finish. */
  graceMs?: number;
  only?: string;
}

/** The stored times that hold work back until they have passed. */
const WAITED_FOR: StoredTime[] = [
  { table: 'leases', column: 'expires_at', aheadMs: LEASE_MS, graceMs: LEASE_MS },
  { table: 'secrets', column: 'refreshing_until', aheadMs: MINUTE_MS, graceMs: MINUTE_MS },
  { table: 'secret_uses', column: 'since', aheadMs: 0 },
  { table: 'calls', column: 'job_rank', aheadMs: 0, only: "status = 'queued'" },
  { table: 'deliveries', column: 'due_at', aheadMs: 0, only: 'error_code IS NULL' },
  { table: 'deliveries', column: 'due_at', aheadMs: HOUR_MS },
  { table: 'alert_channels', column: 'next_at', aheadMs: HOUR_MS },
  {
    table: 'alert_marks',
    column: 'quiet_until',
    aheadMs: HOUR_MS,
    only: "(subject LIKE 'circuit_opened %' OR subject LIKE 'rolled_back %')",
  },
];

/** Resets to now each stored time that is too far in the future to have come from a correct clock. */
export async function rewindFutureTimes(db: Database, added: StoredTime[] = []): Promise<void> {
  for (const { table, column, aheadMs, graceMs = 0, only } of [...WAITED_FOR, ...added]) {
    const where = `${column} > ?${only ? ` AND ${only}` : ''}`;
    const limit = Date.now() + aheadMs + CLOCK_SLACK_MS;
    if ((await db.read(`SELECT 1 FROM ${table} WHERE ${where} LIMIT 1`, [limit])).length === 0) continue;
    await db.write([
      { sql: `UPDATE ${table} SET ${column} = ? WHERE ${where}`, params: [Date.now() + graceMs, limit] },
    ]);
  }
}

/** Rewinds at the start, since the clock may have been corrected while nothing ran, and whenever it is set back. */
export function watchClock(db: Database, log: Log, added: StoredTime[]): Repeating {
  let latest = Infinity;
  return repeat({ what: 'correct times from the future', everyMs: LOOK_EVERY_MS, log }, async () => {
    const now = Date.now();
    if (now < latest) await rewindFutureTimes(db, added);
    latest = now;
  });
}
