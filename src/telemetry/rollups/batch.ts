import { MINUTE_MS } from '../../core/durations.js';
import type { ErrorCode } from '../../core/errors.js';
import type { Statement } from '../../store/database.js';
import { addTally, countCall, type Outcome, type Tally, tallyIn } from './rollup.js';

/** Stands for all skills together, and for calls that named none. */
export const ALL_SKILLS = '';

export type Cell = [start: number, skill: string, tally: Tally];

/** Whether settling the call, or its stalled process waking, may yet give it another outcome. */
export function mayBeRevised(code: ErrorCode | null): boolean {
  return code === 'OUTCOME_UNKNOWN' || code === 'PROCESS_CRASHED';
}

/** Tallies by the start of a step of time, and by skill. */
export class Batch {
  readonly byStart = new Map<number, Map<string, Tally>>();

  get size(): number {
    return [...this.byStart.values()].reduce((sum, tallies) => sum + tallies.size, 0);
  }

  count(call: Outcome, weight: 1 | -1 = 1): void {
    // Callers can make up any number of names.
    const named = call.version !== null || call.error_code === 'SKILL_UNAVAILABLE';
    countCall(this.at(startOf(call.started_at, MINUTE_MS), named ? call.skill : ALL_SKILLS), call, weight);
  }

  add(cells: Cell[]): void {
    for (const [start, skill, tally] of cells) addTally(this.at(start, skill), tally);
  }

  at(start: number, skill: string): Tally {
    let tallies = this.byStart.get(start);
    if (!tallies) this.byStart.set(start, (tallies = new Map()));
    return tallyIn(tallies, skill);
  }

  cells(): Cell[] {
    return [...this.byStart].flatMap(([start, tallies]) =>
      [...tallies].map(([skill, tally]): Cell => [start, skill, tally]),
    );
  }

  /** Leaves the batch for `rollUp`. It belongs in the transaction that logs its calls. */
  statement(id: string): Statement {
    return { sql: 'INSERT INTO tally_batches (id, cells) VALUES (?, ?)', params: [id, JSON.stringify(this.cells())] };
  }
}

export function startOf(time: number, grainMs: number): number {
  return time - (time % grainMs);
}
