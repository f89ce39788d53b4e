import { type ErrorBody, SkillError } from '../../../core/errors.js';
import type { Database, Statement } from '../../../store/database.js';
import type { RunnerContext } from '../../kind.js';
import { type Outcome, UNDO_PREFIX } from './outcome.js';
import type { Plan } from './plan.js';

const STILL_OURS = "EXISTS (SELECT 1 FROM calls WHERE calls.id = ? AND owner = ? AND status = 'running')";
const ENDED = "NOT EXISTS (SELECT 1 FROM calls WHERE calls.id = workflow_runs.id AND status <> 'done')";
const SWEEP_EVERY_MS = 60_000;

interface RunRow {
  plan: string;
  epoch: number;
  spent_ms: number;
  failure: string | null;
}

/**
 * One run's account of itself. Writes commit in order, and every effect is preceded by a sync of its own row, so all
 * that an effect depends on is on disk before it. A write fails once another start of the run has opened the journal.
 */
export class RunJournal<P = Plan, O = Outcome> {
  readonly plan: P;
  /** Why an earlier start gave up going forward. */
  readonly failure: ErrorBody | undefined;
  /** Running time before this start. */
  readonly spentMs: number;
  readonly #parts: Pick<RunnerContext, 'db' | 'lease'>;
  readonly #id: string;
  readonly #epoch: number;
  readonly #earlier: Map<string, string | null>;
  readonly #openedAt = performance.now();

  /** `makePlan` is used only if the run has none yet. */
  static async open<P = Plan, O = Outcome>(
    parts: Pick<RunnerContext, 'db' | 'lease'>,
    id: string,
    resumed: boolean,
    makePlan: () => P,
  ): Promise<RunJournal<P, O>> {
    const { db, lease } = parts;
    const known = resumed && (await db.read('SELECT id FROM workflow_runs WHERE id = ?', [id])).length > 0;
    const plan = known ? undefined : makePlan();
    const insert = 'INSERT INTO workflow_runs (id, plan) VALUES (?, ?) ON CONFLICT DO NOTHING';
    const claim = `UPDATE workflow_runs SET epoch = epoch + 1 WHERE id = ? AND ${STILL_OURS} RETURNING plan, epoch, spent_ms, failure`;
    const [row] =
      (await lease.take<RunRow>([
        ...(plan ? [{ sql: insert, params: [id, JSON.stringify(plan)] }] : []),
        { sql: claim, params: [id, id, lease.owner], required: true },
      ])) ?? [];
    if (!row) throw takenOver();
    if (plan && row.epoch === 1) return new RunJournal(parts, id, row, plan, []);
    const sql = 'SELECT name, outcome FROM workflow_steps WHERE run_id = ?';
    return new RunJournal(parts, id, row, JSON.parse(row.plan) as P, await db.read(sql, [id]));
  }

  private constructor(
    parts: Pick<RunnerContext, 'db' | 'lease'>,
    id: string,
    row: RunRow,
    plan: P,
    steps: { name: string; outcome: string | null }[],
  ) {
    this.#parts = parts;
    this.#id = id;
    this.#epoch = row.epoch;
    this.#earlier = new Map(steps.map(({ name, outcome }) => [name, outcome]));
    this.plan = plan;
    this.spentMs = row.spent_ms;
    this.failure = row.failure === null ? undefined : (JSON.parse(row.failure) as ErrorBody);
  }

  /** Whether an earlier start began a compensation. */
  get undoing(): boolean {
    return [...this.#earlier.keys()].some((name) => name.startsWith(UNDO_PREFIX));
  }

  /** What an earlier start made of this call: an outcome, or only a beginning. */
  earlier(name: string): O | 'begun' | undefined {
    const outcome = this.#earlier.get(name);
    if (outcome === undefined) return undefined;
    return outcome === null ? 'begun' : (JSON.parse(outcome) as O);
  }

  /** All that earlier starts have recorded, in no order. */
  outcomes(): O[] {
    return [...this.#earlier.values()].flatMap((outcome) => (outcome === null ? [] : [JSON.parse(outcome) as O]));
  }

  /** Without an outcome, notes that the call is about to be made. */
  record(name: string, outcome?: O): Promise<void> {
    return this.recordAll([[name, outcome]]);
  }

  recordAll(calls: [name: string, outcome: O | undefined][]): Promise<void> {
    const sql = `INSERT INTO workflow_steps (run_id, name, outcome) VALUES (?, ?, ?)
      ON CONFLICT (run_id, name) DO UPDATE SET outcome = excluded.outcome`;
    return this.#write(
      calls.map(([name, outcome]) => ({ sql, params: [this.#id, name, outcome ? JSON.stringify(outcome) : null] })),
    );
  }

  recordFailure(failure: ErrorBody): Promise<void> {
    const sql = 'UPDATE workflow_runs SET failure = ? WHERE id = ?';
    return this.#write([{ sql, params: [JSON.stringify(failure), this.#id] }], true);
  }

  recordTime(): Promise<void> {
    return this.#write([]);
  }

  async #write(statements: Statement[], sync = false): Promise<void> {
    const { lease } = this.#parts;
    const spentMs = Math.round(this.spentMs + performance.now() - this.#openedAt);
    const sql = `UPDATE workflow_runs SET spent_ms = ? WHERE id = ? AND epoch = ? AND ${STILL_OURS} RETURNING id`;
    const fence: Statement = { sql, params: [spentMs, this.#id, this.#epoch, this.#id, lease.owner], required: true };
    if (!(await lease.take([fence, ...statements], { sync }))) throw takenOver();
  }
}

/** Removes a run's journal once its call is done. Now and then it also takes those that a crash or a failed sweep left. */
export class JournalSweeper {
  readonly #db: Database;
  #sweptAt = 0;

  constructor(db: Database) {
    this.#db = db;
  }

  /** By the next turn the call's own ending is on its way to the store, ahead of this. */
  sweepSoon(runId: string): void {
    setImmediate(() => {
      const all = Math.abs(Date.now() - this.#sweptAt) > SWEEP_EVERY_MS;
      if (all) this.#sweptAt = Date.now();
      removeEndedJournals(this.#db, all ? undefined : runId).catch(() => {});
    });
  }
}

/** Removes the journals of runs whose call is done: all of them, or the one named. */
export async function removeEndedJournals(db: Database, id?: string): Promise<void> {
  const [ended, params] = id === undefined ? [ENDED, []] : [`id = ? AND ${ENDED}`, [id]];
  await db.write([
    { sql: `DELETE FROM workflow_steps WHERE run_id IN (SELECT id FROM workflow_runs WHERE ${ended})`, params },
    // On Postgres a call may end between the two statements.
    {
      sql: `DELETE FROM workflow_runs WHERE ${ended} AND NOT EXISTS (SELECT 1 FROM workflow_steps WHERE run_id = workflow_runs.id)`,
      params,
    },
  ]);
}

function takenOver(): SkillError {
  return new SkillError('STORE_UNAVAILABLE', 'This process stalled, and another has taken the run over.');
}
