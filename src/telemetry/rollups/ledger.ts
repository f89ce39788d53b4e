import { type Owner } from '../../core/caller.js';
import { firstIdAt } from '../../core/ids.js';
import type { Database } from '../../store/database.js';
import type { Basis } from '../insight-shapes.js';
import { ALL_SKILLS, Batch, startOf } from './batch.js';
import { coverOf, stepsOf, type Window } from './resolutions.js';
import { addTally, addToTotal, countCall, emptyTally, OUTCOME, type Outcome, type Tally, tallyIn } from './rollup.js';

const PAGE_ROWS = 2000;
const MAX_OWN_CALLS = 20_000;

/** The calls that one caller may learn about. */
export interface Ledger {
  readonly basis: Basis;
  bySkill(window: Window): Promise<Map<string, Tally>>;
  /** One tally for each step of the window, of one skill or of `ALL_SKILLS`. */
  byStep(window: Window, skill: string): Promise<Tally[]>;
}

/** Everyone's calls, from the stored tallies. */
export function wholeLedger(db: Database): Ledger {
  return {
    basis: { scope: 'all' },
    async bySkill(window) {
      const sql = `SELECT skill, tally FROM tallies WHERE grain = ? AND start = ? AND skill > ? ORDER BY skill LIMIT ${PAGE_ROWS}`;
      const sums = new Map<string, Tally>();
      for (const step of coverOf(window)) {
        for (let after: string | undefined = ALL_SKILLS; after !== undefined; ) {
          const rows: { skill: string; tally: string }[] = await db.read(sql, [...step, after]);
          for (const { skill, tally } of rows) addTally(tallyIn(sums, skill), JSON.parse(tally) as Tally);
          after = rows[PAGE_ROWS - 1]?.skill;
        }
      }
      return sums;
    },
    async byStep(window, skill) {
      const starts = stepsOf(window);
      const rows = await db.read<{ start: number; tally: string }>(
        `SELECT start, tally FROM tallies WHERE grain = ? AND skill = ? AND start IN (${starts.map(() => '?').join(', ')})`,
        [window.stepMs, skill, ...starts],
      );
      const found = new Map(rows.map(({ start, tally }) => [start, JSON.parse(tally) as Tally]));
      return starts.map((start) => found.get(start) ?? emptyTally());
    },
  };
}

/** One caller's latest calls, from the log: stored tallies for each caller would grow with the number of callers. */
export async function ownLedger(db: Database, owner: Owner, since: number): Promise<Ledger> {
  const sql = `SELECT ${OUTCOME}, status FROM calls WHERE caller = ? AND id >= ? AND id < ? ORDER BY id DESC LIMIT ${PAGE_ROWS}`;
  const rows: (Outcome & { status: string })[] = [];
  let before: string | undefined = 'g';
  while (before !== undefined && rows.length < MAX_OWN_CALLS) {
    const page: typeof rows = await db.read(sql, [owner, firstIdAt(since), before]);
    rows.push(...page);
    before = page[PAGE_ROWS - 1]?.id;
  }
  const oldest = before === undefined ? undefined : rows.at(-1);
  const within = ({ start, end }: Window): Outcome[] =>
    rows.filter(({ status, started_at }) => status === 'done' && started_at >= start && started_at < end);
  return {
    basis: { scope: 'own', ...(oldest && { partial_since: new Date(oldest.started_at).toISOString() }) },
    async bySkill(window) {
      const sums = new Map<string, Tally>();
      for (const call of within(window)) countCall(tallyIn(sums, call.skill), call);
      return sums;
    },
    async byStep(window, skill) {
      const batch = new Batch();
      for (const call of within(window)) countCall(batch.at(startOf(call.started_at, window.stepMs), call.skill), call);
      if (skill !== ALL_SKILLS) return stepsOf(window).map((start) => batch.at(start, skill));
      return stepsOf(window).map((start) => {
        const total = emptyTally();
        for (const [id, tally] of batch.byStart.get(start) ?? []) addToTotal(total, id, tally);
        return total;
      });
    },
  };
}
