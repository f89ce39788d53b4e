import type { Connection, FieldDef, Submittable } from 'pg';
import type { SqlValue, Statement } from '../database.js';
import { decode, encode, toPostgres, typeOf } from './dialect.js';

const MAX_PREPARED = 500;

export type Row = Record<string, SqlValue>;

export interface Answer {
  /** The rows of each statement that ran to its end. */
  rows: Row[][];
  /** Why the next one did not. */
  error?: Error & { code?: string };
}

/** The names of a connection's prepared statements, by their types and text. */
export type Prepared = Map<string, string>;

/** Any number of statements in one round trip. `pg` calls the `handle` methods as the answers come. */
export class SqlPipeline implements Submittable {
  readonly #statements: Statement[];
  readonly #prepared: Prepared;
  readonly #added: Prepared = new Map();
  readonly #finish: (answer: Answer) => void;
  readonly #answered: Row[][] = [];
  #rows: Row[] = [];
  #fields: FieldDef[] = [];
  #runs = 0;

  constructor(statements: Statement[], prepared: Prepared, finish: (answer: Answer) => void) {
    this.#statements = statements;
    this.#prepared = prepared;
    this.#finish = finish;
    this.#advance();
  }

  submit(connection: Connection): void {
    connection.stream.cork();
    for (const { sql, params = [], each } of this.#statements) {
      const names: Prepared = new Map();
      for (const values of each ?? [params]) {
        const types = values.map(typeOf);
        const signature = types.join();
        const statement = names.get(signature) ?? this.#prepare(connection, sql, types);
        if (statement) names.set(signature, statement);
        connection.bind({ statement, values: values.map(encode) }, true);
        if (!each) connection.describe({ type: 'P' }, true);
        connection.execute({}, true);
      }
    }
    connection.sync();
    connection.stream.uncork();
  }

  handleRowDescription({ fields }: { fields: FieldDef[] }): void {
    this.#fields = fields;
  }

  handleDataRow({ fields: values }: { fields: (string | null)[] }): void {
    if (this.#statements[this.#answered.length]?.each) return;
    const row: Row = {};
    for (const [at, { name, dataTypeID }] of this.#fields.entries()) row[name] = decode(values[at] ?? null, dataTypeID);
    this.#rows.push(row);
  }

  handleCommandComplete(): void {
    this.#runs++;
    this.#advance();
  }

  handleError(error: Error): void {
    this.#finish({ rows: this.#answered, error });
  }

  handleReadyForQuery(): void {
    for (const [key, name] of this.#added) this.#prepared.set(key, name);
    this.#finish({ rows: this.#answered });
  }

  #advance(): void {
    for (;;) {
      const statement = this.#statements[this.#answered.length];
      if (!statement || this.#runs < (statement.each?.length ?? 1)) return;
      this.#answered.push(this.#rows);
      this.#rows = [];
      this.#runs = 0;
    }
  }

  #prepare(connection: Connection, sql: string, types: number[]): string {
    const key = `${types.join()} ${sql}`;
    const known = this.#prepared.get(key) ?? this.#added.get(key);
    if (known) return known;
    const count = this.#prepared.size + this.#added.size;
    const name = count < MAX_PREPARED ? `s${count}` : '';
    if (name) {
      this.#added.set(key, name);
      // A pipeline that failed may have left this name behind.
      connection.close({ type: 'S', name }, true);
    }
    connection.parse({ name, text: toPostgres(sql), types: types.map(String) }, true);
    return name;
  }
}
