import { randomUUID } from 'node:crypto';
import { existsSync, linkSync, rmSync } from 'node:fs';
import { getHeapStatistics } from 'node:v8';
import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from '@photostructure/sqlite';
import type { SqlValue, Statement } from '../database.js';
import { charsIn } from './batches.js';
import { DatabaseFile } from './database-file.js';
import { SQLITE_CORRUPT, type WriteRequest } from './messages.js';

/** More than this at once could exhaust the heap of the thread that receives it. */
const MAX_ROWS_CHARS = Math.floor(getHeapStatistics().heap_size_limit / 4);

/** One SQLite connection. It never waits for a lock: it throws, and the thread tries again later. */
export class Connection {
  readonly #db: DatabaseSyncInstance;
  readonly #prepared = new Map<string, StatementSyncInstance>();
  readonly #file: DatabaseFile;
  #sync: boolean | undefined;

  constructor(path: string) {
    if (!existsSync(path)) create(path);
    this.#db = new DatabaseSync(path);
    try {
      this.#db.exec(`PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 16777216; PRAGMA secure_delete = FAST;
        CREATE TABLE IF NOT EXISTS migrations (version INTEGER PRIMARY KEY)`);
      this.#file = new DatabaseFile(path);
    } catch (error) {
      this.#db.close();
      throw error;
    }
  }

  read(sql: string, params: SqlValue[]): unknown[] {
    return bounded(this.#prepare(sql).all(...params));
  }

  /** Commits the writes together, so that they share one sync. Gives each one's rows. */
  commit(writes: WriteRequest[]): (unknown[] | undefined)[] {
    const loss = this.#file.loss();
    if (loss) throw Object.assign(new Error(loss), { errcode: SQLITE_CORRUPT });
    const sync = writes.some((write) => write.sync);
    if (sync !== this.#sync) this.#db.exec(`PRAGMA synchronous = ${sync ? 'FULL' : 'NORMAL'}`);
    this.#sync = sync;
    this.#run('BEGIN IMMEDIATE');
    try {
      const results = writes.map(({ statements }) => this.#apply(statements));
      this.#run('COMMIT');
      return results;
    } catch (error) {
      if (this.#db.isTransaction) this.#db.exec('ROLLBACK');
      throw error;
    }
  }

  close(): void {
    this.#db.close();
  }

  #apply(statements: Statement[]): unknown[] | undefined {
    const mayUndo = statements.some(({ required }, index) => required && index > 0);
    if (mayUndo) this.#run('SAVEPOINT one_write');
    const rows = this.#execute(statements);
    if (mayUndo && !rows) this.#run('ROLLBACK TO one_write');
    if (mayUndo) this.#run('RELEASE one_write');
    return rows;
  }

  #execute(statements: Statement[]): unknown[] | undefined {
    let rows: unknown[] = [];
    for (const { sql, params = [], each, required } of statements) {
      const statement = this.#prepare(sql);
      if (each) {
        for (const values of each) statement.run(...values);
        continue;
      }
      const returned = statement.all(...params);
      if (required && returned.length === 0) return undefined;
      rows = rows.concat(returned);
    }
    return bounded(rows);
  }

  #run(sql: string): void {
    this.#prepare(sql).run();
  }

  #prepare(sql: string): StatementSyncInstance {
    let statement = this.#prepared.get(sql);
    if (!statement) this.#prepared.set(sql, (statement = this.#db.prepare(sql)));
    return statement;
  }
}

function bounded(rows: unknown[]): unknown[] {
  if (charsIn(rows) <= MAX_ROWS_CHARS) return rows;
  throw new Error(`one query gave over ${MAX_ROWS_CHARS} characters, a quarter of the heap`);
}

/** The file appears whole, so that an empty one always means a loss, and never that another process is starting. */
function create(path: string): void {
  const draft = `${path}.${randomUUID()}`;
  try {
    const db = new DatabaseSync(draft);
    try {
      db.exec('PRAGMA journal_mode = WAL');
    } finally {
      db.close();
    }
    linkSync(draft, path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  } finally {
    rmSync(draft, { force: true });
  }
}
