import { type Owner } from '../../core/caller.js';
import { firstIdAt } from '../../core/ids.js';
import type { Database } from '../../store/database.js';
import type { Basis } from '../insight-shapes.js';
import { ALL_SKILLS, addToStep, Batch, startOf } from './batch.js';
import { coverOf, stepsOf, type Window } from './resolutions.js';
import { addRollup, countCall, emptyRollup, OUTCOME, type Outcome, type Rollup, rollupIn } from './rollup.js';

const PAGE_ROWS = 2000;
const MAX_OWN_CALLS = 20_000;

/** The calls that one caller may learn about. */
export interface RollupSource {
  readonly basis: Basis;
  bySkill(window: Window): Promise<Map<string, Rollup>>;
  /** One rollup for each step of the window, of one skill or of `ALL_SKILLS`. */
  byStep(window: Window, skill: string): Promise<Rollup[]>;
}

/** Everyone's calls, from the stored rollups. */
export function storedRollups(db: Database): RollupSource {
  return {
    basis: { scope: 'all' },
    async bySkill(window) {
      const sql = `SELECT skill, tally AS rollup FROM tallies WHERE grain = ? AND start = ? AND skill > ? ORDER BY skill LIMIT ${PAGE_ROWS}`;
      const sums = new Map<string, Rollup>();
      for (const step of coverOf(window)) {
        for (let after: string | undefined = ALL_SKILLS; after !== undefined; ) {
          const rows: { skill: string; rollup: string }[] = await db.read(sql, [...step, after]);
          for (const { skill, rollup } of rows) addRollup(rollupIn(sums, skill), JSON.parse(rollup) as Rollup);
          after = rows[PAGE_ROWS - 1]?.skill;
        }
      }
      return sums;
    },
    async byStep(window, skill) {
      const starts = stepsOf(window);
      const rows = await db.read<{ start: number; rollup: string }>(
        `SELECT start, tally AS rollup FROM tallies WHERE grain = ? AND skill = ? AND start IN (${starts.map(() => '?').join(', ')})`,
        [window.stepMs, skill, ...starts],
      );
      const found = new Map(rows.map(({ start, rollup }) => [start, JSON.parse(rollup) as Rollup]));
      return starts.map((start) => found.get(start) ?? emptyRollup());
    },
  };
}

/** One caller's latest calls, from the log: stored rollups for each caller would grow with the number of callers. */
export async function callerRollups(db: Database, owner: Owner, since: number): Promise<RollupSource> {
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
      const sums = new Map<string, Rollup>();
      for (const call of within(window)) countCall(rollupIn(sums, call.skill), call);
      return sums;
    },
    async byStep(window, skill) {
      const [minutes, steps] = [new Batch(), new Batch()];
      for (const call of within(window)) if (skill === ALL_SKILLS || call.skill === skill) minutes.count(call);
      for (const [minute, key, rollup] of minutes.cells())
        addToStep(steps, [startOf(minute, window.stepMs), key, rollup]);
      return stepsOf(window).map((start) => steps.at(start, skill));
    },
  };
}
