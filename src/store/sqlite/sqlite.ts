import { Worker } from 'node:worker_threads';
import { SkillError } from '../../core/errors.js';
import { packageFile } from '../../core/package-file.js';
import type { Database, SqlValue, Statement, WriteOptions } from '../database.js';
import { fromStoredText } from '../stored-text.js';
import { type Batch, fromBatch, toBatch } from './batches.js';
import { RESTORE_ADVICE } from './database-file.js';
import {
  LOCK_WAIT_MS,
  type Reply,
  type Request,
  SQLITE_BUSY,
  SQLITE_CORRUPT,
  SQLITE_FULL,
  SQLITE_NOTADB,
} from './messages.js';

const ADVICE: Record<number, string> = {
  [SQLITE_FULL]: 'Free some disk space.',
  [SQLITE_CORRUPT]: RESTORE_ADVICE,
  [SQLITE_NOTADB]: RESTORE_ADVICE,
};

/** A SQLite file in WAL mode, served by its own thread so that neither a lock nor a sync stalls other calls. */
export class SqliteDatabase implements Database {
  readonly #path: string;
  readonly #pending = new Map<number, (reply: Reply) => void>();
  /** Undefined from a thread's death until the next request, which starts another. */
  #thread: Worker | undefined;
  #outbox: Request[] = [];
  #lastId = 0;
  #ended: string | undefined;
  #onIdle: (() => void) | undefined;

  constructor(path: string) {
    this.#path = path;
    this.#thread = this.#start();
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
    const thread = this.#thread;
    if (!thread) return;
    thread.ref();
    thread.postMessage('close');
    await new Promise((resolve) => thread.once('exit', resolve));
  }

  #start(): Worker {
    const thread = new Worker(packageFile('dist/store/sqlite/thread.cjs'), { workerData: this.#path, execArgv: [] });
    let message = 'its thread ended';
    thread.on('message', (batch: Batch<Reply>) => this.#receive(fromBatch(batch, fromStoredText)));
    thread.on('error', (error: Error) => (message = error.message));
    // Every reply that the thread sent has arrived by now.
    thread.on('exit', () => {
      this.#thread = undefined;
      this.#outbox = [];
      this.#receive([...this.#pending.keys()].map((id) => ({ id, error: { code: 0, message } })));
    });
    thread.unref();
    return thread;
  }

  #send(request: Request): Promise<unknown[] | undefined> {
    if (this.#ended) return Promise.reject(this.#unavailable({ code: 0, message: this.#ended }));
    this.#thread ??= this.#start();
    if (this.#pending.size === 0) this.#thread.ref();
    if (this.#outbox.push(request) === 1) setImmediate(() => this.#flush());
    return new Promise((resolve, reject) => {
      this.#pending.set(request.id, ({ rows, error }) => (error ? reject(this.#unavailable(error)) : resolve(rows)));
    });
  }

  #flush(): void {
    if (this.#outbox.length > 0) this.#thread?.postMessage(toBatch(this.#outbox));
    this.#outbox = [];
  }

  #receive(replies: Reply[]): void {
    for (const reply of replies) {
      this.#pending.get(reply.id)?.(reply);
      this.#pending.delete(reply.id);
    }
    if (this.#pending.size > 0) return;
    this.#thread?.unref();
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
    const advice = ADVICE[code] ?? 'Check its free disk space and permissions.';
    return new SkillError('STORE_UNAVAILABLE', `${database} cannot be used: ${message}. ${advice}`);
  }
}
