import type { Owner } from '../../../core/caller.js';
import { DAY_MS } from '../../../core/durations.js';
import type { Database, Statement } from '../../../store/database.js';
import { type Lease, OWNER_IS_GONE } from '../../../store/lease.js';

/** A caller who has been away for longer expects a server to remember nothing. */
const REMEMBER_CALLERS_MS = 90 * DAY_MS;

/** One session, as every node can see it. */
export interface SessionRow {
  /** At most one session has this key. */
  id: string;
  session: string;
  server: string;
  /** Empty for a session that callers share. */
  caller: string;
  /** The lease of the node that has it. */
  owner: string;
  started_at: number;
}

/** Which node has each session, and which callers have used each server. */
export class SessionStore {
  readonly #db: Database;
  readonly #lease: Lease;

  constructor({ db, lease }: { db: Database; lease: Lease }) {
    this.#db = db;
    this.#lease = lease;
  }

  /** Gives the row that has the key now: this one, or that of another node which was first. */
  async claim({ id, session, server, caller }: Omit<SessionRow, 'owner' | 'started_at'>): Promise<SessionRow> {
    const [now, { owner }] = [Date.now(), this.#lease];
    const statements: Statement[] = [
      { sql: `DELETE FROM server_sessions WHERE ${OWNER_IS_GONE} AND owner <> ?`, params: [now, owner] },
      { sql: 'DELETE FROM server_sessions WHERE id = ? AND owner = ?', params: [id, owner] },
      {
        sql: `INSERT INTO server_sessions (id, session, server, caller, owner, started_at) VALUES (?, ?, ?, ?, ?, ?)
          ON CONFLICT (id) DO UPDATE SET id = excluded.id RETURNING *`,
        params: [id, session, server, caller, owner, now],
      },
    ];
    return (await this.#lease.take<SessionRow>(statements))?.[0] as SessionRow;
  }

  /** A row that cannot be removed goes with its node's lease, or with the next claim. */
  async release({ id, session }: Pick<SessionRow, 'id' | 'session'>): Promise<void> {
    const sql = 'DELETE FROM server_sessions WHERE id = ? AND session = ?';
    await this.#db.write([{ sql, params: [id, session] }]).catch(() => {});
  }

  live(): Promise<SessionRow[]> {
    return this.#db.read(`SELECT * FROM server_sessions WHERE NOT (${OWNER_IS_GONE}) ORDER BY started_at`, [
      Date.now(),
    ]);
  }

  /** Records a caller's first call to a session. Gives true if it has used an earlier session of the server. */
  async arrive(server: string, caller: Owner, session: string): Promise<boolean> {
    const now = Date.now();
    const rows = await this.#db.write<{ first_session: string }>([
      { sql: 'DELETE FROM server_callers WHERE seen_at < ?', params: [now - REMEMBER_CALLERS_MS] },
      {
        sql: `INSERT INTO server_callers (server, caller, first_session, seen_at) VALUES (?, ?, ?, ?)
          ON CONFLICT (server, caller) DO UPDATE SET seen_at = excluded.seen_at RETURNING first_session`,
        params: [server, caller, session, now],
      },
    ]);
    return rows?.[0]?.first_session !== session;
  }
}
