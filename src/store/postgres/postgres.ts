import pg from 'pg';
import { messageOf, SkillError } from '../../skill/errors.js';
import type { Log } from '../../skill/log.js';
import type { Database, SqlValue, Statement } from '../database.js';

export function connectPostgres(url: string, _log: Log): Database {
  const types = { getTypeParser: (oid: number) => ([20, 21, 23, 700, 701, 1700].includes(oid) ? Number : String) };
  const pool = new pg.Pool({ connectionString: url, types, connectionTimeoutMillis: 3000, allowExitOnIdle: true });
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  const fail = (error: unknown): never => {
    throw new SkillError('STORE_UNAVAILABLE', `Postgres cannot be used (${messageOf(error)}).`);
  };
  const run = async <Row>(on: pg.Pool | pg.PoolClient, sql: string, params: SqlValue[] = []): Promise<Row[]> => {
    let count = 0;
    const text = sql.replace(/'[^']*'|\?/g, (found) => (found === '?' ? `$${++count}` : found));
    return (await on.query(text.replace(/\? \+/, '?::bigint +').replace(/(\$\d+) \+/g, '$1::bigint +'), params))
      .rows as Row[];
  };
  const apply = async <Row>(statements: Statement[]): Promise<Row[] | undefined> => {
    const client = await pool.connect();
    try {
      await client.query('BEGIN; SELECT pg_advisory_xact_lock(1)');
      let rows: Row[] | undefined = [];
      for (const { sql, params, each, required } of statements) {
        for (const values of each ?? []) await run(client, sql, values);
        const got: Row[] = each ? [] : await run<Row>(client, sql, params);
        rows = required && got.length === 0 ? undefined : rows.concat(got);
        if (!rows) break;
      }
      await client.query(rows ? 'COMMIT' : 'ROLLBACK');
      client.release();
      return rows;
    } catch (error) {
      client.release(true);
      throw error;
    }
  };
  let last: Promise<unknown> = apply([
    { sql: 'CREATE TABLE IF NOT EXISTS migrations (version INTEGER PRIMARY KEY)' },
  ]).catch(() => {});
  const ready = last;
  return {
    read: <Row>(sql: string, params?: SqlValue[]) => ready.then(() => run<Row>(pool, sql, params)).catch(fail),
    write<Row>(statements: Statement[]) {
      const written = last.then(() => apply<Row>(statements)).catch(fail);
      last = written.catch(() => {});
      return written;
    },
    close: () => last.then(() => pool.end()),
  };
}
