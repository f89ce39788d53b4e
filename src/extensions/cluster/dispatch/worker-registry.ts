import { HOUR_MS } from '../../../core/durations.js';
import { type Repeating, repeat } from '../../../store/repeat.js';
import type { MessageBus } from './message-bus.js';
import type { DispatchOptions } from './parts.js';

const REFRESH_MS = 1000;
const EXPIRY_MS = 6000;
const FORGET_MS = HOUR_MS;

/** Which pools have live workers. It is kept in Postgres, so that an emptied Redis is not taken for an empty cluster. */
export class WorkerRegistry {
  readonly #parts: DispatchOptions;
  readonly #bus: MessageBus;
  #slots = new Map<string, number>();
  #own: { pools: readonly string[]; slots: number } | undefined;
  #refreshing: Repeating | undefined;
  #readAt = 0;
  #failedAt = 0;
  #reads = 0;
  #applied = 0;

  constructor(parts: DispatchOptions, bus: MessageBus) {
    this.#parts = parts;
    this.#bus = bus;
  }

  /** Of all the pool's workers together. 0 means that none is alive. */
  slotsOf(pool: string): number {
    return this.#slots.get(pool) ?? 0;
  }

  /** A worker gives what it offers. */
  async open(own?: { pools: readonly string[]; slots: number }): Promise<void> {
    this.#own = own;
    const round = (): Promise<void> =>
      this.#renew()
        .then(() => this.refresh())
        .catch((error: unknown) => {
          this.#failedAt = Date.now();
          throw error;
        });
    await round();
    this.#refreshing = repeat({ what: 'follow the workers', everyMs: REFRESH_MS, log: this.#parts.log }, round);
    if (own) await this.#bus.broadcast({ type: 'workers' });
  }

  async refresh(): Promise<void> {
    const read = ++this.#reads;
    const sql = 'SELECT pool, sum(slots) AS slots FROM workers WHERE expires_at > ? GROUP BY pool';
    // After an outage the workers need a moment to renew their rows.
    const since = Date.now() - this.#failedAt < EXPIRY_MS ? this.#readAt : Date.now();
    const rows = await this.#parts.db.read<{ pool: string; slots: number }>(sql, [since]);
    this.#readAt = since;
    if (read < this.#applied) return;
    this.#applied = read;
    this.#slots = new Map(rows.map(({ pool, slots }) => [pool, Number(slots)]));
  }

  /** Rows that cannot be removed expire by themselves. */
  async leave(): Promise<void> {
    if (!this.#own) return;
    this.#own = undefined;
    const { db, lease } = this.#parts;
    const sql = 'DELETE FROM workers WHERE node = ? OR expires_at < ?';
    await db.write([{ sql, params: [lease.owner, Date.now() - FORGET_MS] }]).catch(() => {});
    await this.#bus.broadcast({ type: 'workers' });
  }

  close(): void {
    this.#refreshing?.stop();
  }

  async #renew(): Promise<void> {
    if (!this.#own) return;
    const { db, lease } = this.#parts;
    const { pools, slots } = this.#own;
    const sql = `INSERT INTO workers (node, pool, slots, expires_at) VALUES (?, ?, ?, ?)
      ON CONFLICT (node, pool) DO UPDATE SET expires_at = excluded.expires_at`;
    await db.write([{ sql, each: pools.map((pool) => [lease.owner, pool, slots, Date.now() + EXPIRY_MS]) }]);
  }
}
