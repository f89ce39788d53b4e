import { SkillError } from '../../../core/errors.js';
import type { Statement } from '../../../store/database.js';
import { NO_TIME_LIMIT, Session, unavailable } from '../../../store/postgres/session.js';
import { type Source, type Table, unusedTables } from './source.js';

const PATIENCE_MS = 600_000;

/** Run before any table is made, so that another program's database is left as it is. */
export function refuseForeignTables(url: string): Promise<void> {
  return withSession(url, async (session) => {
    const own = new Set(['migrations', 'writers', ...unusedTables().map(({ name }) => name)]);
    const [found = []] = await session.run([
      { sql: 'SELECT tablename FROM pg_tables WHERE schemaname = current_schema() ORDER BY 1' },
    ]);
    const foreign = found.map(({ tablename }) => String(tablename)).filter((name) => !own.has(name));
    if (foreign.length > 0) throw holdsData(foreign);
  });
}

/** Copies every row and commits `mark` with them, or changes nothing. The target's tables must exist, and be unused. */
export function copyTables(source: Source, url: string, mark: Statement): Promise<void> {
  return withSession(url, async (session) => {
    const { tables } = source;
    const run = (statements: Statement[]): ReturnType<Session['run']> => session.run(statements, PATIENCE_MS);
    const differing = async (expected: Table[]): Promise<string[]> => {
      const counts = await run(expected.map(({ name }) => ({ sql: `SELECT count(*) AS n FROM "${name}"` })));
      return expected.filter(({ rows }, at) => counts[at]?.[0]?.n !== rows).map(({ name }) => name);
    };
    await run([
      { sql: 'BEGIN' },
      NO_TIME_LIMIT,
      { sql: "SET LOCAL idle_in_transaction_session_timeout = '1min'" },
      { sql: 'SET LOCAL enable_seqscan = on' },
      { sql: `LOCK ${tables.map(({ name }) => `"${name}"`).join()} IN EXCLUSIVE MODE` },
    ]);
    const used = await differing(unusedTables());
    if (used.length > 0) throw holdsData(used);

    for (const table of tables) {
      const { name, columns } = table;
      const sql = `INSERT INTO "${name}" (${columns.join()}) VALUES (${columns.map(() => '?').join()})`;
      await run([{ sql: `DELETE FROM "${name}"` }]);
      for (const each of source.batches(table)) await run([{ sql, each }]);
    }
    const short = await differing(tables);
    if (short.length > 0)
      throw new SkillError('STORE_UNAVAILABLE', `Rows of ${short.join(', ')} did not arrive. Nothing was copied.`);
    await run([mark, { sql: 'COMMIT' }]);
  });
}

/** The end of a session undoes what it has not committed. */
async function withSession(url: string, work: (session: Session) => Promise<void>): Promise<void> {
  let session: Session | undefined;
  try {
    await work((session = await Session.open(url, { makeTables: false })));
  } catch (error) {
    throw unavailable(error);
  } finally {
    session?.end();
  }
}

function holdsData(tables: string[]): SkillError {
  const message = `The target holds other data, in ${tables.slice(0, 5).join(', ')}. Nothing was copied. Migrate to an empty database, before any node or command uses it.`;
  return new SkillError('INVALID_INPUT', message);
}
