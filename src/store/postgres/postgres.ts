import type { Log } from '../../core/log.js';
import type { Database, SqlValue, Statement } from '../database.js';
import { type Request, RequestQueue } from './request-queue.js';
import { type Session, unavailable } from './session.js';
import { Writer } from './writer.js';

/** As on SQLite, a read sees the writes that were asked for before it, unless they are held up. */
const WRITES_FIRST_MS = 250;

type Read = Request & Statement;

/** Two connections, one that reads and one that writes. Neither is opened until it is used. */
export function connectPostgres(url: string, log: Log): Database {
  return new PostgresDatabase(url, log);
}

class PostgresDatabase implements Database {
  readonly locksRows = true;
  readonly #reader: RequestQueue<Read>;
  readonly #writer: Writer;
  /** The latest write, until it ends or a read has given up on it. */
  #ahead: Promise<void> | undefined;
  #closing: Promise<void> | undefined;

  constructor(url: string, log: Log) {
    this.#reader = new RequestQueue(url, (group, session) => this.#serve(group, session));
    this.#writer = new Writer(url, log);
  }

  read<Row>(sql: string, params: SqlValue[] = []): Promise<Row[]> {
    if (this.#closing) return Promise.reject(unavailable('the connection is closed'));
    return new Promise((resolve, reject) =>
      this.#reader.add({ sql, params, resolve: (rows) => resolve(rows as Row[]), reject }),
    );
  }

  write<Row>(statements: Statement[]): Promise<Row[] | undefined> {
    if (this.#closing) return Promise.reject(unavailable('the connection is closed'));
    const written = this.#writer.write(statements);
    const passed = (): void => {
      if (this.#ahead === ahead) this.#ahead = undefined;
    };
    const ahead: Promise<void> = (this.#ahead = written.then(passed, passed));
    return written as Promise<Row[] | undefined>;
  }

  close(): Promise<void> {
    return (this.#closing ??= Promise.all([this.#reader.close(), this.#writer.close()]).then(() => {}));
  }

  async #serve(group: Read[], session: Session): Promise<void> {
    const ahead = this.#ahead;
    if (ahead) {
      let timer: NodeJS.Timeout | undefined;
      await Promise.race([ahead, new Promise((resolve) => (timer = setTimeout(resolve, WRITES_FIRST_MS)))]);
      clearTimeout(timer);
      if (this.#ahead === ahead) this.#ahead = undefined;
    }
    const { rows, error } = await session.send(group);
    for (const found of rows) group.shift()?.resolve(found);
    if (!error) return;
    if (session.ended) throw error;
    group.shift()?.reject(unavailable(error));
  }
}
