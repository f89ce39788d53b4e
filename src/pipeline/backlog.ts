import type { Settings } from '../config/settings.js';
import type { Owner } from '../core/caller.js';
import { SkillError } from '../core/errors.js';
import type { Database } from '../store/database.js';

const COUNT_FRESH_MS = 500;
/**
 * When the backlog is full, a caller with less than this share of the limit is still admitted, up to twice the limit.
 */
const NEWCOMER_PART = 0.1;

/** Enforces `limits.async_queue` on work that waits in the store. */
export class BacklogLimit {
  readonly #db: Database;
  readonly #settings: () => Settings;
  readonly #what: string;
  readonly #rows: string;
  #counting: Promise<void> | undefined;
  #countedAt = 0;
  #waiting = 0;
  /** Counted only when the backlog is full, since it reads every row. */
  #byOwner: Promise<Map<Owner, number>> | undefined;
  readonly #added = new Map<Owner, number>();

  /** `rows` is a table and the condition for its waiting rows. */
  constructor(db: Database, settings: () => Settings, { what, rows }: { what: string; rows: string }) {
    this.#db = db;
    this.#settings = settings;
    this.#what = what;
    this.#rows = rows;
  }

  /**
   * Rejects with `OVERLOADED` past `factor` times the limit. Counting takes as long as the backlog is, so what comes in
   * between is added to the last count. With `owner`, only those who filled the backlog are refused.
   */
  async reserve(factor = 1, owner?: Owner): Promise<void> {
    if (Math.abs(Date.now() - this.#countedAt) > COUNT_FRESH_MS) {
      this.#countedAt = Date.now();
      this.#counting = this.#count();
      this.#byOwner = undefined;
      this.#added.clear();
    }
    await this.#counting;
    const limit = this.#settings().limits.async_queue;
    let admitted = this.#waiting < limit * factor;
    if (!admitted && owner !== undefined) {
      const stored = (await (this.#byOwner ??= this.#countByOwner())).get(owner) ?? 0;
      admitted = stored + (this.#added.get(owner) ?? 0) < limit * NEWCOMER_PART && this.#waiting < limit * 2;
    }
    if (admitted) {
      this.#waiting++;
      if (owner !== undefined) this.#added.set(owner, (this.#added.get(owner) ?? 0) + 1);
      return;
    }
    const message = `${limit} ${this.#what} are waiting already (limits.async_queue). Nothing ran; try again later.`;
    throw new SkillError('OVERLOADED', message, { details: { limit: 'limits.async_queue', retry_after_ms: 1000 } });
  }

  async #countByOwner(): Promise<Map<Owner, number>> {
    const sql = `SELECT caller, count(*) AS waiting FROM ${this.#rows} GROUP BY caller`;
    const rows = await this.#db.read<{ caller: Owner; waiting: number }>(sql);
    return new Map(rows.map(({ caller, waiting }) => [caller, waiting]));
  }

  async #count(): Promise<void> {
    const [row] = await this.#db.read<{ waiting: number }>(`SELECT count(*) AS waiting FROM ${this.#rows}`);
    this.#waiting = row?.waiting ?? 0;
  }
}
