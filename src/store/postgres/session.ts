import type { Socket } from 'node:net';
import pg from 'pg';
import { messageOf, SkillError } from '../../core/errors.js';
import type { Statement } from '../database.js';
import { type Answer, type Prepared, type Row, SqlPipeline } from './sql-pipeline.js';
import { withSslMode } from './ssl-mode.js';

/** Held to the end of the transaction. The number spells "skyd". */
export const TAKE_TURN: Statement = { sql: 'SELECT pg_advisory_xact_lock(1936423268)' };

export const NO_TIME_LIMIT: Statement = { sql: 'SET LOCAL statement_timeout = 0' };

const SILENCE_MS = 4000;
const TICK_MS = 250;
/** The driver gives this error no code. */
const NO_TLS = 'The server does not support SSL connections';

const SETTINGS = Object.entries({
  default_transaction_isolation: 'read committed',
  // A node that freezes or vanishes in the middle of a write must not keep its locks.
  idle_in_transaction_session_timeout: '3s',
  tcp_keepalives_idle: '10',
  tcp_keepalives_interval: '5',
  tcp_keepalives_count: '3',
  lock_timeout: '3s',
  // Shorter than the wait after which we drop a silent connection, so a slow statement fails alone and stops running.
  statement_timeout: '3500ms',
  // A plan that was prepared while a table was small stays in use as it grows.
  enable_seqscan: 'off',
  jit: 'off',
});

const GREETING: Statement[] = [
  {
    sql: `SELECT current_setting('server_encoding') AS encoding,
      to_regclass('migrations') IS NOT NULL AND to_regclass('writers') IS NOT NULL AS ready`,
  },
  { sql: 'SELECT set_config(?, ?, false)', each: SETTINGS },
  { sql: "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'" },
];

const FIRST_TABLES: Statement[] = [
  TAKE_TURN,
  { sql: 'CREATE TABLE IF NOT EXISTS migrations (version INTEGER PRIMARY KEY)' },
  { sql: 'CREATE TABLE IF NOT EXISTS writers (id TEXT PRIMARY KEY, turn BIGINT NOT NULL, at BIGINT NOT NULL)' },
];

/** One connection to Postgres, for one pipeline at a time. It keeps the program alive only during a pipeline. */
export class Session {
  readonly #client: pg.Client;
  readonly #prepared: Prepared = new Map();
  #ended = false;

  static async open(url: string, { makeTables } = { makeTables: true }): Promise<Session> {
    const { connectionString, withoutTls } = withSslMode(checked(url));
    const session = new Session(connectionString);
    try {
      await session.#watch(session.#client.connect(), SILENCE_MS);
      const [[found] = []] = await session.run(GREETING);
      if (found?.encoding !== 'UTF8') throw new Error(`its encoding is ${found?.encoding}, and must be UTF8`);
      if (makeTables && !found.ready) await session.run(FIRST_TABLES);
      return session;
    } catch (error) {
      session.end();
      if (withoutTls && messageOf(error) === NO_TLS) return Session.open(withoutTls, { makeTables });
      throw error;
    }
  }

  private constructor(url: string) {
    this.#client = new pg.Client({ connectionString: url, fallback_application_name: 'skillyard', keepAlive: true });
    this.#client.on('error', () => this.end());
  }

  get ended(): boolean {
    return this.#ended;
  }

  /** Never rejects. Outside a transaction, the statements are one. */
  async send(statements: Statement[], silenceMs = SILENCE_MS): Promise<Answer> {
    const pipeline = new Promise<Answer>((finish) =>
      this.#client.query(new SqlPipeline(statements, this.#prepared, finish)),
    );
    const answer = await this.#watch(pipeline, silenceMs).catch((error: Error): Answer => ({ rows: [], error }));
    if (answer.error && !isStatementFault(answer.error)) this.end();
    return answer;
  }

  async run(statements: Statement[], silenceMs?: number): Promise<Row[][]> {
    const { rows, error } = await this.send(statements, silenceMs);
    if (error) throw error;
    return rows;
  }

  end(): void {
    if (this.#ended) return;
    this.#ended = true;
    void this.#client.end();
    // A server that hangs would never close its side.
    this.#socket.end(() => this.#socket.destroy()).unref();
  }

  get #socket(): Socket {
    return this.#client.connection.stream as Socket;
  }

  /** Counts ticks and not time, so that a stall of this process is not taken for the server's. */
  #watch<Value>(work: Promise<Value>, silenceMs: number): Promise<Value> {
    this.#socket.unref();
    return new Promise((resolve, reject) => {
      let heard = this.#socket.bytesRead;
      let silentMs = 0;
      const timer = setInterval(() => {
        silentMs = this.#socket.bytesRead === heard ? silentMs + TICK_MS : 0;
        heard = this.#socket.bytesRead;
        if (silentMs < silenceMs) return;
        clearInterval(timer);
        reject(new NoAnswerError(`no answer for ${silenceMs / 1000} s`));
        this.#socket.destroy();
      }, TICK_MS);
      void work.then(resolve, reject).finally(() => clearInterval(timer));
    });
  }
}

function checked(url: string): string {
  // Read as it stands, such a URL has part of its password for a host or a name, which errors would quote.
  if (!URL.parse(url.replace('@/', '@localhost/')) || /^[^/]*\/\/[^/?#]*[/?#][^=]*@/.test(url))
    throw new Error('its URL is not valid; in a password, write / ? # and @ as %2F %3F %23 and %40');
  return url;
}

export class NoAnswerError extends Error {}

export function unavailable(error: unknown): SkillError {
  if (error instanceof SkillError) return error;
  // A name with several addresses fails with a list of errors, and no message.
  const cause = messageOf(error instanceof AggregateError ? error.errors[0] : error);
  return new SkillError('STORE_UNAVAILABLE', `Postgres cannot be used (${cause}). Check it and cluster.database_url.`);
}

/**
 * Whether the connection is still good: the fault was in the data, the SQL or a lock. Any other may be cured by a new
 * one, such as a server that is no longer the primary, or a statement that was prepared before a migration.
 */
function isStatementFault(error: Error): boolean {
  return error instanceof pg.DatabaseError && /^(?:2[123]|4[02]|5[45]|57014)/.test(error.code ?? '');
}
