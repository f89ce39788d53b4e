import type { Log } from '../core/log.js';
import type { Database, Statement } from './database.js';
import { type Repeating, repeat } from './repeat.js';

const POLL_MS = 250;

/** Keeps state that is held in memory in step with what any process of the project writes. */
export class Revisions {
  readonly #db: Database;
  readonly #topics = new Map<string, { seen: number; reload: () => Promise<void> }>();
  readonly #polling: Repeating;

  constructor(db: Database, log: Log) {
    this.#db = db;
    this.#polling = repeat({ what: "follow other processes' changes", everyMs: POLL_MS, log }, () => this.#poll());
  }

  /** Runs `reload` now, and again within a second of each change to `topic`. */
  async follow(topic: string, reload: () => Promise<void>): Promise<void> {
    // The revision is read first, so that a change in between causes another reload and is never missed.
    const [row] = await this.#db.read<{ revision: number }>('SELECT revision FROM revisions WHERE topic = ?', [topic]);
    this.#topics.set(topic, { seen: row?.revision ?? 0, reload });
    await reload();
  }

  /** Commits a change and reloads this process's view. Returns false when a `required` statement undid it. */
  async change(topic: string, statements: Statement[]): Promise<boolean> {
    const sql = `INSERT INTO revisions (topic, revision) VALUES (?, 1)
      ON CONFLICT (topic) DO UPDATE SET revision = revisions.revision + 1`;
    const rows = await this.#db.write([...statements, { sql, params: [topic] }], { sync: true });
    await this.#poll();
    return rows !== undefined;
  }

  close(): void {
    this.#polling.stop();
  }

  async #poll(): Promise<void> {
    for (const { topic, revision } of await this.#db.read<{ topic: string; revision: number }>(
      'SELECT topic, revision FROM revisions',
    )) {
      const follower = this.#topics.get(topic);
      if (!follower || follower.seen === revision) continue;
      await follower.reload();
      follower.seen = revision;
    }
  }
}
