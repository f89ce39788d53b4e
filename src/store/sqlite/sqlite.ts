import { Worker } from 'node:worker_threads';
import { SkillError } from '../../skill/errors.js';
import type { Database, SqlValue, Statement, WriteOptions } from '../database.js';
import { fromStoredText } from '../stored-text.js';
import { LOCK_WAIT_MS, parseBatch, type Reply, type Request, SQLITE_BUSY, SQLITE_FULL } from './messages.js';

/** A SQLite file in WAL mode, served by its own thread so that neither a lock nor a sync stalls other calls. */
export class SqliteDatabase implements Database {
  readonly #path: string;
  readonly #thread: Worker;
  readonly #exited: Promise<void>;
  readonly #pending = new Map<number, (reply: Reply) => void>();
  #outbox: Request[] = [];
  #lastId = 0;
  #ended: string | undefined;
  #onIdle: (() => void) | undefined;

  constructor(path: string) {
    this.#path = path;
    this.#thread = new Worker(new URL('./thread.cjs', import.meta.url), { workerData: path, execArgv: [] });
    this.#thread.on('message', (text: string) => this.#receive(parseBatch<Reply>(text, fromStoredText)));
    this.#thread.on('error', ({ message }) => {
      this.#ended = message;
      this.#receive([...this.#pending.keys()].map((id) => ({ id, error: { code: 0, message } })));
    });
    this.#exited = new Promise((resolve) => this.#thread.once('exit', () => resolve()));
    this.#thread.unref();
  }

  read<Row>(sql: string, params: SqlValue[] = []): Promise<Row[]> {
    return this.#send({ id: ++this.#lastId, sql, params }) as Promise<Row[]>;
  }

  write<Row>(statements: Statement[], { sync = false }: WriteOptions = {}): Promise<Row[] | undefined> {
    return this.#send({ id: ++this.#lastId, statements, sync }) as Promise<Row[] | undefined>;
  }

  async close(): Promise<void> {
    this.#ended ??= 'it is closed';
    if (this.#pending.size > 0) await new Promise<void>((resolve) => (this.#onIdle = resolve));
    this.#thread.ref();
    this.#thread.postMessage('close');
    await this.#exited;
  }

  #send(request: Request): Promise<unknown[] | undefined> {
    if (this.#ended) return Promise.reject(this.#unavailable({ code: 0, message: this.#ended }));
    if (this.#pending.size === 0) this.#thread.ref();
    if (this.#outbox.push(request) === 1) setImmediate(() => this.#flush());
    return new Promise((resolve, reject) => {
      this.#pending.set(request.id, ({ rows, error }) => (error ? reject(this.#unavailable(error)) : resolve(rows)));
    });
  }

  // JSON crosses threads faster than a structured clone of many small values.
  #flush(): void {
    this.#thread.postMessage(JSON.stringify(this.#outbox));
    this.#outbox = [];
  }

  #receive(replies: Reply[]): void {
    for (const reply of replies) {
      this.#pending.get(reply.id)?.(reply);
      this.#pending.delete(reply.id);
    }
    if (this.#pending.size > 0) return;
    this.#thread.unref();
    this.#onIdle?.();
  }

  #unavailable({ code, message }: NonNullable<Reply['error']>): SkillError {
    const database = `The database ${this.#path.split('/').slice(-2).join('/')}`;
    if (code === SQLITE_BUSY) {
      const wait = `${LOCK_WAIT_MS / 1000} s`;
      return new SkillError(
        'STORE_UNAVAILABLE',
        `${database} stayed locked for ${wait}. End the program that holds it.`,
      );
    }
    const advice = code === SQLITE_FULL ? 'Free some disk space.' : 'Check its free disk space and permissions.';
    return new SkillError('STORE_UNAVAILABLE', `${database} cannot be used: ${message}. ${advice}`);
  }
}
