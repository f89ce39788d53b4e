import { setTimeout as sleep } from 'node:timers/promises';
import { SkillError } from '../../core/errors.js';
import type { Log } from '../../core/log.js';
import type { Statement } from '../database.js';
import { changesSchema, takesTurns } from './dialect.js';
import { Receipts } from './receipts.js';
import { type Request, RequestQueue } from './request-queue.js';
import { NO_TIME_LIMIT, NoAnswerError, type Session, TAKE_TURN, unavailable } from './session.js';
import type { Answer, Row } from './sql-pipeline.js';

const LOCK_WAIT_MS = 5000;
const VERDICT_MS = 4000;
const MIGRATION_MS = 600_000;
/** Two groups can deadlock where their writes alone would not, so a group soon gives way and is split. */
const LOCK_TIMEOUTS = { group: '100ms', alone: '1500ms' };
/** A lock that timed out, and a deadlock. */
const CONTENTION: ReadonlySet<string | undefined> = new Set(['55P03', '40P01']);
const MAX_SKEW_MS = 2000;
const OPENING = "SELECT set_config('lock_timeout', ?, true), extract(epoch FROM clock_timestamp()) * 1000 AS now";

interface Write extends Request {
  statements: Statement[];
  since: number;
}

/**
 * Commits writes in groups of two round trips: the statements, then COMMIT. A failure in the first leaves nothing
 * behind. After one in the second the rows are in hand, and the receipt tells whether they count.
 *
 * Every commit is synchronous. A node outlives a crash of Postgres, and would go on from writes that were lost in it.
 */
export class Writer {
  readonly #log: Log;
  readonly #queue: RequestQueue<Write>;
  readonly #receipts: Receipts;
  readonly #closing = new AbortController();
  #doubt: Promise<void> | undefined;
  #clockIsOff = false;

  constructor(url: string, log: Log) {
    this.#log = log;
    this.#receipts = new Receipts(url);
    this.#queue = new RequestQueue(url, (group, session) => this.#serve(group, session));
  }

  write(statements: Statement[]): Promise<unknown[] | undefined> {
    return new Promise((resolve, reject) => this.#queue.add({ statements, since: performance.now(), resolve, reject }));
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#queue.close((session) => session.send([this.#receipts.removal()]));
    await this.#doubt;
  }

  async #serve(group: Write[], session: Session): Promise<void> {
    // No write may run before one whose commit is in doubt. Postgres is reachable again, so the wait should be short.
    if (this.#doubt) await Promise.race([this.#doubt, sleep(VERDICT_MS, undefined, { ref: false })]);
    if (this.#doubt) throw new NoAnswerError('an earlier commit is still unanswered');
    for (let size = group.length; group.length > 0; ) {
      const writes = group.slice(0, size);
      const { rows, error } = await this.#apply(writes, session);
      if (session.ended) throw error;
      const results = resultsOf(writes, rows);
      // What follows a missed `required` statement has run all the same.
      const spoilt = writes.some(({ statements }, at) => !results[at] && statements.length > 1);
      if (!error && !spoilt) {
        await this.#commit(group, results, session);
        size *= 2;
        continue;
      }
      await session.run([{ sql: 'ROLLBACK' }]);
      size = Math.ceil(writes.length / 2);
      if (writes.length === 1 && !results[0]) group.shift()?.resolve(undefined);
      else if (CONTENTION.has(error?.code)) while (isOverdue(group[0])) group.shift()?.reject(locked());
      else if (writes.length === 1) group.shift()?.reject(unavailable(error));
    }
  }

  async #apply(writes: Write[], session: Session): Promise<Answer> {
    const statements = writes.flatMap((write) => write.statements);
    const migrates = writes.some(isMigration);
    const opening: Statement[] = [
      { sql: 'BEGIN' },
      { sql: OPENING, params: [writes.length > 1 ? LOCK_TIMEOUTS.group : LOCK_TIMEOUTS.alone] },
      ...(migrates ? [NO_TIME_LIMIT] : []),
      ...([...new Set(statements.map(({ sql }) => sql))].some(takesTurns) ? [TAKE_TURN] : []),
    ];
    const sentAt = Date.now();
    const { rows, error } = await session.send(
      [...opening, ...statements, this.#receipts.next()],
      migrates ? MIGRATION_MS : undefined,
    );
    const theirs = rows[1]?.[0]?.now;
    if (typeof theirs === 'number') this.#compareClocks(theirs, sentAt);
    return { rows: rows.slice(opening.length), error };
  }

  async #commit(group: Write[], results: (Row[] | undefined)[], session: Session): Promise<void> {
    const { error } = await session.send([{ sql: 'COMMIT' }]);
    if (error) session.end();
    const succeed = (writes: Write[]): void => writes.forEach((write, at) => write.resolve(results[at]));
    if (!error) return succeed(group.splice(0, results.length));
    const committed =
      error instanceof NoAnswerError ? undefined : await this.#receipts.lastCommitted().catch(() => undefined);
    if (committed === false) throw error;
    const writes = group.splice(0, results.length);
    if (committed) {
      succeed(writes);
    } else {
      // Do not guess that they failed: a wrong guess strands claimed work, or makes a caller repeat what was done.
      this.#log({
        level: 'warn',
        message: 'Postgres went away during a commit. Its writes wait to learn the outcome.',
      });
      this.#doubt = this.#receipts.awaitVerdict(this.#closing.signal).then((verdict) => {
        this.#doubt = undefined;
        if (verdict) return succeed(writes);
        for (const write of writes) write.reject(verdict === false ? unavailable(error) : unknown());
      });
    }
    throw error;
  }

  #compareClocks(theirs: number, sentAt: number): void {
    const aheadMs = Math.max(sentAt - theirs, 0) + Math.min(Date.now() - theirs, 0);
    if (Math.abs(aheadMs) < MAX_SKEW_MS / 2) this.#clockIsOff = false;
    if (Math.abs(aheadMs) < MAX_SKEW_MS || this.#clockIsOff) return;
    this.#clockIsOff = true;
    const skew = `${Math.round(Math.abs(aheadMs) / 1000)} s ${aheadMs > 0 ? 'ahead of' : 'behind'}`;
    const message = `This machine's clock is ${skew} the database's. Nodes may take each other for dead: run NTP on all.`;
    this.#log({ level: 'warn', message });
  }
}

/** Each write's rows, or undefined where a `required` statement ran and returned none. */
function resultsOf(writes: Write[], rows: Row[][]): (Row[] | undefined)[] {
  let next = 0;
  return writes.map(({ statements }) => {
    const own = rows.slice(next, (next += statements.length));
    return statements.some(({ required, each }, at) => required && !each && own[at]?.length === 0)
      ? undefined
      : own.flat();
  });
}

function isMigration({ statements }: Write): boolean {
  return statements.some(({ sql }) => changesSchema(sql));
}

function isOverdue(write: Write | undefined): boolean {
  return write !== undefined && performance.now() - write.since > (isMigration(write) ? MIGRATION_MS : LOCK_WAIT_MS);
}

function locked(): SkillError {
  const message = `Postgres stayed locked for ${LOCK_WAIT_MS / 1000} s. End the session that holds the lock.`;
  return new SkillError('STORE_UNAVAILABLE', message);
}

function unknown(): SkillError {
  const message = 'Postgres went away during a commit, which may or may not have been made. Look before you repeat it.';
  return new SkillError('STORE_UNAVAILABLE', message, { retryable: false });
}
