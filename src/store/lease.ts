import { randomUUID } from 'node:crypto';
import type { Log } from '../core/log.js';
import type { Database, Statement, WriteOptions } from './database.js';
import { type Repeating, repeat } from './repeat.js';

export const LEASE_MS = 10_000;
const RENEW_MS = 2000;

/** True in SQL for a row whose `owner` has no live lease. It takes the time now as its one value. */
export const OWNER_IS_GONE = 'owner NOT IN (SELECT owner FROM leases WHERE expires_at > ?)';

/** This process's claim on the work that it runs. Others take the work over only once the lease has expired. */
export class Lease {
  readonly owner: string = randomUUID();
  readonly #db: Database;
  readonly #log: Log;
  #renewedAt = 0;
  #renewing: Repeating | undefined;

  constructor(db: Database, log: Log) {
    this.#db = db;
    this.#log = log;
  }

  /** Writes statements that take on work, and makes sure that the lease is alive when they commit. */
  async take<Row>(statements: Statement[], options?: WriteOptions): Promise<Row[] | undefined> {
    const now = Date.now();
    if (now - this.#renewedAt < LEASE_MS / 2) return this.#db.write<Row>(statements, options);
    this.#renewing ??= repeat({ what: 'renew the lease', everyMs: RENEW_MS, log: this.#log }, () => this.#renew());
    const rows = await this.#db.write<Row>([...statements, this.#renewal(now)], options);
    if (rows) this.#renewedAt = now;
    return rows;
  }

  async release(): Promise<void> {
    if (!this.#renewing) return;
    this.#renewing.stop();
    const sql = 'DELETE FROM leases WHERE owner = ? OR expires_at < ?';
    // A lease that cannot be removed expires by itself.
    await this.#db.write([{ sql, params: [this.owner, Date.now()] }]).catch(() => {});
  }

  async #renew(): Promise<void> {
    const now = Date.now();
    await this.#db.write([this.#renewal(now)]);
    this.#renewedAt = now;
  }

  #renewal(now: number): Statement {
    const sql = `INSERT INTO leases (owner, expires_at) VALUES (?, ?)
      ON CONFLICT (owner) DO UPDATE SET expires_at = excluded.expires_at`;
    return { sql, params: [this.owner, now + LEASE_MS] };
  }
}
