export type SqlValue = string | number | null;

/** SQL that both SQLite and Postgres accept, with `?` for each value. */
export interface Statement {
  sql: string;
  params?: SqlValue[];
  /** Runs the statement once for each list of values. */
  each?: SqlValue[][];
  /** The whole write is undone unless this statement returns a row. */
  required?: true;
}

export interface WriteOptions {
  /** Survives a power cut. Without it, a write survives the death of this process. Postgres always syncs. */
  sync?: boolean;
}

/** Every method rejects with `STORE_UNAVAILABLE` when the database cannot serve it. */
export interface Database {
  /** Several processes write at once, so a claim must lock its rows. SQLite has one writer at a time. */
  readonly locksRows?: true;
  read<Row>(sql: string, params?: SqlValue[]): Promise<Row[]>;
  /**
   * Applies all statements or none, in the order of the calls to `write`. Gives the rows that they returned, or
   * undefined when a `required` one returned none. A write that rejects was not applied. No transaction stays open across
   * a caller's `await`. Other processes' writes come wholly before or after it, but for those that `takesTurns` lets by.
   */
  write<Row>(statements: Statement[], options?: WriteOptions): Promise<Row[] | undefined>;
  close(): Promise<void>;
}
