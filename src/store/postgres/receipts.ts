import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { DAY_MS } from '../../core/durations.js';
import type { Statement } from '../database.js';
import { Session } from './session.js';

const RETRY_MS = 250;
const KEPT_MS = 30 * DAY_MS;

/** Each commit leaves its number in this process's row, so that one whose answer was lost can be looked up. */
export class Receipts {
  readonly #url: string;
  readonly #id = randomUUID();
  #turn = 0;

  constructor(url: string) {
    this.#url = url;
  }

  /** The last statement of a transaction. One that changed nothing needs no receipt, and so no sync. */
  next(): Statement {
    const sql = `INSERT INTO writers (id, turn, at) SELECT ?, ?, ? WHERE txid_current_if_assigned() IS NOT NULL
      ON CONFLICT (id) DO UPDATE SET turn = excluded.turn, at = excluded.at`;
    return { sql, params: [this.#id, ++this.#turn, Date.now()] };
  }

  /** Whether the last transaction committed. Rejects if Postgres cannot say now. */
  async lastCommitted(): Promise<boolean> {
    const session = await Session.open(this.#url);
    // Unlike a read, this waits for the row's lock: the COMMIT may still be on its way.
    const sql = `INSERT INTO writers (id, turn, at) VALUES (?, 0, ?)
      ON CONFLICT (id) DO UPDATE SET at = excluded.at RETURNING turn`;
    const [[row] = []] = await session.run([{ sql, params: [this.#id, Date.now()] }]).finally(() => session.end());
    return row?.turn === this.#turn;
  }

  /** Asks until Postgres answers. Gives undefined if `signal` aborts first. */
  async awaitVerdict(signal: AbortSignal): Promise<boolean | undefined> {
    while (!signal.aborted) {
      await sleep(RETRY_MS);
      const committed = await this.lastCommitted().catch(() => undefined);
      if (committed !== undefined) return committed;
    }
    return undefined;
  }

  /** Also those of processes that died. */
  removal(): Statement {
    return { sql: 'DELETE FROM writers WHERE id = ? OR at < ?', params: [this.#id, Date.now() - KEPT_MS] };
  }
}
