import { setTimeout as sleep } from 'node:timers/promises';
import type { ProjectParts } from '../../catalog/parts.js';
import { messageOf } from '../../core/errors.js';
import type { SqlValue } from '../../store/database.js';
import { OWNER_IS_GONE } from '../../store/lease.js';

export interface Wanted {
  platforms: readonly string[];
  where: string;
  params: SqlValue[];
}

const AFTER_FAILURE_MS = 2000;
/** A row that this process owns but no longer works on is one whose last write failed. */
const IS_FREE = `(owner IS NULL OR owner = ? OR ${OWNER_IS_GONE})`;

/** Shares the rows of one table out among servers, so that each is worked on by one at a time. */
export class Claims<Row extends { id: string }> {
  readonly #parts: ProjectParts;
  readonly #table: string;
  readonly #order: string;
  readonly #working = new Map<string, Promise<void>>();

  constructor(parts: ProjectParts, table: string, order: string) {
    this.#parts = parts;
    this.#table = table;
    this.#order = order;
  }

  get size(): number {
    return this.#working.size;
  }

  has(id: string): boolean {
    return this.#working.has(id);
  }

  /** Keeps the row from being taken here while `work` lasts. If that fails, the row is taken again later. */
  hold(id: string, work: Promise<unknown>): void {
    const failed = (error: unknown): Promise<void> => {
      this.#parts.log({ level: 'warn', message: `Chat message ${id} must wait: ${messageOf(error)}` });
      return sleep(AFTER_FAILURE_MS, undefined, { ref: false });
    };
    this.#working.set(
      id,
      work.then(() => {}, failed).finally(() => this.#working.delete(id)),
    );
  }

  /** Claims up to `room` free rows and starts `work` on each. `change` is more for the claim to set. */
  async take(wanted: Wanted, room: number, work: (row: Row) => Promise<void>, change = ''): Promise<void> {
    const { db, lease } = this.#parts;
    if (room <= 0 || wanted.platforms.length === 0) return;
    const condition = `${wanted.where} AND ${IS_FREE}`;
    const params = [...wanted.params, lease.owner, Date.now()];
    const found = await db.read<{ id: string; owner: string | null }>(
      `SELECT id, owner FROM ${this.#table} WHERE ${condition} AND platform IN (${wanted.platforms.map(() => '?').join(', ')})
        ORDER BY ${this.#order} LIMIT ?`,
      [...params, ...wanted.platforms, room + this.size],
    );
    // Servers lock rows in one order, so that none waits for another that waits for it.
    const chosen = found
      .filter(({ id }) => !this.has(id))
      .slice(0, room)
      .sort((a, b) => (a.id < b.id ? -1 : 1));
    if (chosen.length === 0) return;
    // The owner is compared too, since a rival's new lease may not be visible to this statement yet.
    const sql = `UPDATE ${this.#table} SET owner = ? ${change} WHERE id = ? AND coalesce(owner, '') = ? AND ${condition} RETURNING *`;
    const claiming = lease.take<Row>(
      chosen.map(({ id, owner }) => ({ sql, params: [lease.owner, id, owner ?? '', ...params] })),
    );
    for (const { id } of chosen) {
      const claimed = claiming.then(
        (rows) => rows?.find((row) => row.id === id),
        () => undefined,
      );
      this.hold(
        id,
        claimed.then((row) => row && work(row)),
      );
    }
    await claiming;
  }

  async idle(): Promise<void> {
    await Promise.all(this.#working.values());
  }
}
