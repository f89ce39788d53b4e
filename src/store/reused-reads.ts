import { setTimeout as delay } from 'node:timers/promises';
import type { Database, Statement, WriteOptions } from './database.js';

/** For how long, from just before a read of the secrets' tables, its rows may be used again. */
export const SECRETS_REUSE_MS = 10;

/** `secrets`, `secret_grants` and `secret_seals`. */
const SECRETS_TABLE = /\bsecret(?:s|_grants|_seals)\b/;

/**
 * Makes a write to those tables end only once no process can still be using what it read before. So a change holds
 * from the next call on, although busy skills do not read the database for each call.
 */
export function outwaitingReuse(db: Database): Database {
  async function writeSecrets<Row>(statements: Statement[], options?: WriteOptions): Promise<Row[] | undefined> {
    const rows = await db.write<Row>(statements, options);
    // A timer may fire a little early.
    for (const until = performance.now() + SECRETS_REUSE_MS; performance.now() < until; ) await delay(SECRETS_REUSE_MS);
    return rows;
  }
  return {
    ...(db.locksRows && { locksRows: true }),
    read: (sql, params) => db.read(sql, params),
    write: (statements, options) =>
      statements.some(({ sql }) => SECRETS_TABLE.test(sql))
        ? writeSecrets(statements, options)
        : db.write(statements, options),
    close: () => db.close(),
  };
}
