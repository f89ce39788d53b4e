import { MINUTE_MS } from '../../core/durations.js';
import type { ErrorCode } from '../../core/errors.js';
import type { Statement } from '../../store/database.js';
import { addRollup, addToTotal, countCall, type Outcome, type Rollup, rollupIn } from './rollup.js';

/** Stands for all skills together, and for calls that named none. */
export const ALL_SKILLS = '';

/** Before a skill's id, for the calls that other skills made to it. No id starts so. */
const NESTED = '>';

export type Cell = [start: number, skill: string, rollup: Rollup];

/** Whether settling the call, or its stalled process waking, may yet give it another outcome. */
export function mayBeRevised(code: ErrorCode | null): boolean {
  return code === 'OUTCOME_UNKNOWN' || code === 'PROCESS_CRASHED';
}

/** Rollups by the start of a step of time, and by skill. */
export class Batch {
  readonly byStart = new Map<number, Map<string, Rollup>>();

  get size(): number {
    return [...this.byStart.values()].reduce((sum, rollups) => sum + rollups.size, 0);
  }

  count(call: Outcome, weight: 1 | -1 = 1): void {
    // Callers can make up any number of names.
    const named = call.version !== null || call.error_code === 'SKILL_UNAVAILABLE';
    countCall(
      this.at(startOf(call.started_at, MINUTE_MS), cellKey(call, named ? call.skill : ALL_SKILLS)),
      call,
      weight,
    );
  }

  add(cells: Cell[]): void {
    for (const [start, skill, rollup] of cells) addRollup(this.at(start, skill), rollup);
  }

  at(start: number, skill: string): Rollup {
    let rollups = this.byStart.get(start);
    if (!rollups) this.byStart.set(start, (rollups = new Map()));
    return rollupIn(rollups, skill);
  }

  cells(): Cell[] {
    return [...this.byStart].flatMap(([start, rollups]) =>
      [...rollups].map(([skill, rollup]): Cell => [start, skill, rollup]),
    );
  }

  /** Leaves the batch for `rollUp`. It belongs in the transaction that logs its calls. */
  statement(id: string): Statement {
    return { sql: 'INSERT INTO tally_batches (id, cells) VALUES (?, ?)', params: [id, JSON.stringify(this.cells())] };
  }
}

function cellKey({ step }: Outcome, skill: string): string {
  return typeof step === 'string' ? NESTED + skill : skill;
}

/** Adds a cell to its skill's rollup and to that of all skills, at one step of time. */
export function addToStep(steps: Batch, [start, key, rollup]: Cell): void {
  const nested = key.startsWith(NESTED);
  const skill = nested ? key.slice(NESTED.length) : key;
  addToTotal(steps.at(start, ALL_SKILLS), skill, rollup, nested);
  if (skill !== ALL_SKILLS) addRollup(steps.at(start, skill), rollup);
}

export function startOf(time: number, resolutionMs: number): number {
  return time - (time % resolutionMs);
}
