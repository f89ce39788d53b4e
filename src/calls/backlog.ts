import { SkillError } from '../skill/errors.js';
import type { Settings } from '../skill/settings.js';
import type { Database } from '../store/database.js';

const COUNT_FRESH_MS = 500;

/** Holds work that waits in the store to `limits.async_queue`. */
export class Backlog {
  readonly #db: Database;
  readonly #settings: () => Settings;
  readonly #what: string;
  readonly #rows: string;
  #counting: Promise<void> | undefined;
  #countedAt = 0;
  #waiting = 0;

  /** `rows` is a table and the condition for its waiting rows. */
  constructor(db: Database, settings: () => Settings, { what, rows }: { what: string; rows: string }) {
    this.#db = db;
    this.#settings = settings;
    this.#what = what;
    this.#rows = rows;
  }

  /**
   * Rejects with `OVERLOADED` past `factor` times the limit. Counting takes as long as the backlog is, so what comes in
   * between is added to the last count.
   */
  async reserve(factor = 1): Promise<void> {
    if (Math.abs(Date.now() - this.#countedAt) > COUNT_FRESH_MS) {
      this.#countedAt = Date.now();
      this.#counting = this.#count();
    }
    await this.#counting;
    const limit = this.#settings().limits.async_queue;
    if (this.#waiting < limit * factor) {
      this.#waiting++;
      return;
    }
    const message = `${limit} ${this.#what} are waiting already (limits.async_queue). Nothing ran; try again later.`;
    throw new SkillError('OVERLOADED', message, { details: { limit: 'limits.async_queue', retry_after_ms: 1000 } });
  }

  async #count(): Promise<void> {
    const [row] = await this.#db.read<{ waiting: number }>(`SELECT count(*) AS waiting FROM ${this.#rows}`);
    this.#waiting = row?.waiting ?? 0;
  }
}
