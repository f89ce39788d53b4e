import { messageOf } from '../core/errors.js';
import type { Log } from '../core/log.js';
import { ClaimBudget, idsWithinBytes } from './claim-budget.js';
import type { Database, SqlValue, Statement } from './database.js';
import { type Lease, OWNER_IS_GONE } from './lease.js';
import { type Repeating, repeat } from './repeat.js';

/** How long a row whose work threw is left alone. */
const AFTER_FAILURE_MS = 2000;

export interface QueueStore {
  db: Database;
  lease: Lease;
  log: Log;
}

/** How a table serves as a queue, in pieces of SQL. Its `owner` column names the lease that holds a row. */
export interface QueueTable {
  name: string;
  /** The unique column, if it is not `id`. */
  key?: string;
  /** True of the rows that are still to be done. */
  pending?: string;
  /** True of the pending rows that nobody holds. The default is `owner IS NULL`. */
  free?: string;
  order: string[];
  /** What a claim returns. The default is every column. */
  columns?: string;
  /** What a claim sets besides the owner. */
  onClaim?: string;
  /** Rows have a `skill` and an `input` that may be large, so claims count bytes too. */
  largeInputs?: true;
}

export interface QueueOptions {
  /** Claims what there is room for, and starts it. It never runs twice at once. */
  fill: () => Promise<void>;
  /** The last write for a row is retried elsewhere, so this process must not take its own rows for abandoned. */
  keepsOwnRows?: boolean;
  /** Wakes the queue whenever a row is done. */
  refills?: boolean;
  polling?: { what: string; everyMs: number } | undefined;
  onError?: (id: string, error: unknown) => void;
}

export interface Selection {
  where: string;
  params: SqlValue[];
  limit: number;
  /** With `largeInputs`, the skill whose share of the bytes applies. */
  skill?: string;
}

interface QueueRow {
  id: string;
  skill?: string;
  input?: string;
}

/** Shares the rows of a table among processes. One at a time holds a row, for as long as its lease lives. */
export class LeasedQueue<Row extends QueueRow> {
  readonly #store: QueueStore;
  readonly #table: QueueTable & Required<Omit<QueueTable, 'onClaim' | 'largeInputs'>>;
  readonly #options: QueueOptions;
  readonly #budget: ClaimBudget | undefined;
  readonly #polling: Repeating | undefined;
  readonly #running = new Map<string, Promise<void>>();
  readonly #failed = new Set<string>();
  #lastStep: Promise<unknown> = Promise.resolve();
  #woken = false;
  #stopped = false;

  constructor(store: QueueStore, table: QueueTable, options: QueueOptions) {
    this.#store = store;
    this.#table = { key: 'id', pending: '1 = 1', free: 'owner IS NULL', columns: '*', ...table };
    this.#options = options;
    this.#budget = table.largeInputs && new ClaimBudget();
    this.#polling = options.polling && repeat({ ...options.polling, log: store.log }, () => this.poll());
  }

  /** How many rows this process is working on. */
  get size(): number {
    return this.#running.size;
  }

  get stopped(): boolean {
    return this.#stopped;
  }

  /** The work on this row, if this process has any under way. */
  running(id: string): Promise<void> | undefined {
    return this.#running.get(id);
  }

  /** Frees abandoned rows, and then fills. */
  poll(): Promise<void> {
    return this.#inTurn(async () => {
      await this.#recover();
      await this.#options.fill();
    });
  }

  /** Fills now, not at the next poll. A failure that lasts is reported by that poll. */
  wake(): void {
    if (this.#woken || this.#stopped) return;
    this.#woken = true;
    this.#inTurn(async () => {
      this.#woken = false;
      if (!this.#stopped) await this.#options.fill();
    }).catch((error: unknown) => this.#store.log({ level: 'debug', message: messageOf(error) }));
  }

  /** Claims rows and starts `work` on each. It reads first, so that an idle queue writes nothing. */
  async take(selection: Selection, work: (row: Row) => Promise<unknown>): Promise<void> {
    const { name, pending, free } = this.#table;
    const any = `SELECT 1 FROM ${name} WHERE ${pending} AND ${free} AND ${selection.where} LIMIT 1`;
    if (selection.limit <= 0 || (await this.#store.db.read(any, selection.params)).length === 0) return;
    for (const row of await this.claim(selection)) void this.run(row, () => work(row));
  }

  /** Claims the first free rows, and gives them in no particular order. Pass each to `run`. */
  claim({ where, params, limit, skill = '' }: Selection): Promise<Row[]> {
    const { name, key, pending, free, order } = this.#table;
    const { locksRows } = this.#store.db;
    const budget = this.#budget;
    // Nodes that ask together each get rows of their own.
    const first = `FROM ${name} WHERE ${pending} AND ${free} AND ${where} ORDER BY ${order.join()} LIMIT ?
      ${locksRows ? 'FOR UPDATE SKIP LOCKED' : ''}`;
    const ranked = [...new Set([...order, key])].join();
    const ids = budget
      ? idsWithinBytes(`SELECT ${ranked}, octet_length(input) AS bytes ${first}`, ranked)
      : `SELECT ${key} ${first}`;
    // Postgres may run a plain subquery more than once, and so claim more than the limit.
    const among = locksRows ? `= ANY (ARRAY(${ids}))` : `IN (${ids})`;
    return this.#claim(`${free} AND ${key} ${among}`, [...params, limit, ...(budget ? [budget.roomFor(skill)] : [])]);
  }

  /** Claims one row if it is free, or was stored as this process's own. */
  claimById(id: string, condition = '1 = 1'): Promise<Row[]> {
    const { key, free } = this.#table;
    return this.#claim(`${key} = ? AND (${free} OR owner = ?) AND ${condition}`, [id, this.#store.lease.owner]);
  }

  /** Never rejects. `work` should finish or release the row; if it does neither, a later poll frees it. */
  run({ id, skill = '', input = '' }: QueueRow, work: () => Promise<unknown>): Promise<void> {
    const freeBytes = this.#budget?.hold(skill, input);
    // A released row can be claimed again before the work that released it has returned.
    const earlier = this.#running.get(id);
    const end = (): void => {
      freeBytes?.();
      if (this.#running.get(id) === done) this.#running.delete(id);
      if (this.#options.refills) this.wake();
    };
    const done: Promise<void> = (earlier ? earlier.then(work) : work()).then(end, (error: unknown) => {
      this.#noteFailure(id, error);
      end();
    });
    this.#running.set(id, done);
    return done;
  }

  /** Lets go of a row and sets `values`, such as when to retry. It returns no row if this process has lost it. */
  release(id: string, values: Record<string, SqlValue>): Statement {
    const { name, key } = this.#table;
    const changes = ['owner = NULL', ...Object.keys(values).map((column) => `${column} = ?`)];
    return {
      sql: `UPDATE ${name} SET ${changes.join(', ')} WHERE ${key} = ? AND owner = ? RETURNING ${key}`,
      params: [...Object.values(values), id, this.#store.lease.owner],
    };
  }

  /** Ends polling and waking, and waits for a fill that is under way. */
  async stop(): Promise<void> {
    this.#stopped = true;
    this.#polling?.stop();
    await this.#lastStep;
  }

  /** Waits for the rows that have been claimed so far. */
  async drain(): Promise<void> {
    await this.#lastStep;
    await Promise.all(this.#running.values());
  }

  /** Recovery must not overlap a fill, or it would free a row between its claim and its start. */
  #inTurn(step: () => Promise<void>): Promise<void> {
    const done = this.#lastStep.then(step);
    this.#lastStep = done.catch(() => {});
    return done;
  }

  async #claim(condition: string, params: SqlValue[]): Promise<Row[]> {
    const { name, pending, columns, onClaim } = this.#table;
    const { lease } = this.#store;
    const sql = `UPDATE ${name} SET owner = ?${onClaim ? `, ${onClaim}` : ''}
      WHERE ${pending} AND ${condition} RETURNING ${columns}`;
    return (await lease.take<Row>([{ sql, params: [lease.owner, ...params] }])) ?? [];
  }

  /** Frees the rows of owners whose lease has expired, and this process's own on which no work is under way. */
  async #recover(): Promise<void> {
    const { name, key, pending } = this.#table;
    const { db, lease } = this.#store;
    const whose = this.#options.keepsOwnRows ? 'owner <> ? AND' : 'owner = ? OR';
    const abandoned = `${pending} AND owner IS NOT NULL AND (${whose} ${OWNER_IS_GONE})`;
    const params = [lease.owner, Date.now()];
    // Nodes lock rows in one order, so that they cannot deadlock.
    const found = `SELECT ${key} AS id, owner FROM ${name} WHERE ${abandoned} ORDER BY 1`;
    const each = (await db.read<{ id: string; owner: string }>(found, params))
      .filter(({ id }) => !this.#running.has(id) && !this.#failed.has(id))
      .map(({ id, owner }) => [id, owner, ...params]);
    // The owner is compared too, since this statement may not yet see the lease of a node that has just taken over.
    const sql = `UPDATE ${name} SET owner = NULL WHERE ${key} = ? AND owner = ? AND ${abandoned}`;
    if (each.length > 0) await db.write([{ sql, each }]);
  }

  #noteFailure(id: string, error: unknown): void {
    this.#failed.add(id);
    setTimeout(() => this.#failed.delete(id), AFTER_FAILURE_MS).unref();
    if (this.#options.onError) return this.#options.onError(id, error);
    this.#store.log({ level: 'warn', message: `Row ${id} of ${this.#table.name} must wait: ${messageOf(error)}` });
  }
}
