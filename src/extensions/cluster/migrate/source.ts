import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from '@photostructure/sqlite';
import { messageOf, SkillError } from '../../../core/errors.js';
import type { SqlValue } from '../../../store/database.js';
import { MIGRATIONS, migrationsFor, refuseNewer, type UpgradeSettings } from '../../../store/migrate.js';
import { SQLITE_BUSY } from '../../../store/sqlite/messages.js';
import { fromStoredText } from '../../../store/stored-text.js';

const BATCH_ROWS = 2000;
const BATCH_CHARS = 8 * 1024 * 1024;

export interface Table {
  name: string;
  columns: string[];
  rows: number;
}

/** A single machine's database, in today's format. No other process can open it meanwhile, and it is left as it was. */
export class Source {
  readonly tables: Table[];
  readonly #db: DatabaseSyncInstance;
  /** The driver's iterator does not keep its statement from being collected, and then crashes. */
  #reading: StatementSyncInstance | undefined;

  constructor(path: string, settings: UpgradeSettings) {
    if (!existsSync(path))
      throw new SkillError('NOT_FOUND', `There is no ${path}, so no state to copy. A new cluster needs no migration.`);
    this.#db = new DatabaseSync(path);
    try {
      // This fails while any other connection is open, even an idle one.
      this.#db.exec('PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE');
      const [{ version = 0 } = {}] = this.read<{ version?: number }>('SELECT count(*) AS version FROM migrations');
      refuseNewer(version);
      // Never committed.
      for (const sql of migrationsFor(settings).slice(version).flat()) this.#db.exec(sql);
      this.tables = tablesOf(this.#db);
    } catch (error) {
      this.close();
      throw explain(error, path);
    }
  }

  read<Row>(sql: string, ...params: SqlValue[]): Row[] {
    return this.#db.prepare(sql).all(...params) as Row[];
  }

  *batches({ name, columns }: Table): Generator<SqlValue[][]> {
    let batch: SqlValue[][] = [];
    let chars = 0;
    this.#reading = this.#db.prepare(`SELECT * FROM "${name}"`);
    for (const row of this.#reading.iterate()) {
      const values = columns.map((column) => {
        const value = (row as Record<string, SqlValue>)[column] ?? null;
        return typeof value === 'string' ? fromStoredText(value) : value;
      });
      for (const value of values) if (typeof value === 'string') chars += value.length;
      if (batch.push(values) < BATCH_ROWS && chars < BATCH_CHARS) continue;
      yield batch;
      [batch, chars] = [[], 0];
    }
    if (batch.length > 0) yield batch;
  }

  /** Changes with any row. */
  fingerprint(): string {
    const hash = createHash('sha256');
    for (const table of this.tables)
      for (const batch of this.batches(table)) hash.update(JSON.stringify([table.name, batch]));
    return hash.digest('hex');
  }

  close(): void {
    if (this.#db.isTransaction) this.#db.exec('ROLLBACK');
    this.#db.close();
  }
}

/** The tables of a database that has never been used. Migrations put rows in some. */
export function unusedTables(): Table[] {
  const db = new DatabaseSync(':memory:');
  for (const sql of MIGRATIONS.flat()) db.exec(sql);
  const tables = tablesOf(db);
  db.close();
  return tables;
}

function tablesOf(db: DatabaseSyncInstance): Table[] {
  const names = (sql: string): string[] => (db.prepare(sql).all() as { name: string }[]).map(({ name }) => name);
  return names(`SELECT name FROM sqlite_schema
    WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND name <> 'migrations' ORDER BY name`).map((name) => ({
    name,
    columns: names(`PRAGMA table_info("${name}")`),
    rows: (db.prepare(`SELECT count(*) AS n FROM "${name}"`).get() as { n: number }).n,
  }));
}

function explain(error: unknown, path: string): SkillError {
  if (error instanceof SkillError) return error;
  const inUse = (((error as { errcode?: number }).errcode ?? 0) & 0xff) === SQLITE_BUSY;
  const message = inUse
    ? 'Another process is using this project. Stop its servers, editors and programs, then migrate.'
    : `${path} cannot be read: ${messageOf(error)}.`;
  return new SkillError('STORE_UNAVAILABLE', message, { cause: error });
}
