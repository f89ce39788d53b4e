import type { Database, SqlValue, Statement } from '../../store/database.js';
import { UNCOUNTED } from '../../store/migrations/009-insight.js';
import { addToStep, Batch, type Cell, mayBeRevised, startOf } from './batch.js';
import { RESOLUTIONS } from './resolutions.js';
import { addRollup, OUTCOME, type Outcome, type Rollup, trimCauses } from './rollup.js';

// One turn stays small, so that the writes which calls wait for get theirs in between.
const TURN_ROWS = 1000;
const TURN_CELLS = 5000;
const TURN_BATCHES = 400;
const BATCHES_A_READ = 5;
const SKILLS_A_READ = 50;

const READ = `SELECT skill, tally AS rollup FROM tallies WHERE grain = ? AND start = ? AND skill IN (?${', ?'.repeat(SKILLS_A_READ - 1)})`;
const WRITE = `INSERT INTO tallies (grain, start, skill, tally) VALUES (?, ?, ?, ?)
  ON CONFLICT (grain, start, skill) DO UPDATE SET tally = excluded.tally`;

interface Taken {
  /** Marks as counted what was taken. */
  marks: Statement[];
  more: boolean;
}

/**
 * Adds to the stored rollups the batches that the call log left, and the calls that ended by an update of their row.
 * Each turn commits its sums and its marks together, and only if no other process has had a turn meanwhile.
 */
export async function rollUp(db: Database, mayGoOn: () => boolean): Promise<void> {
  do {
    const [{ turn } = { turn: 0 }] = await db.read<{ turn: number }>('SELECT turn FROM tally_turn');
    const minutes = new Batch();
    const taken = [await takeRows(db, minutes), await takeBatches(db, minutes)];
    if (minutes.size === 0) return;
    const sql = 'UPDATE tally_turn SET turn = turn + 1 WHERE turn = ? RETURNING turn';
    const won = await db.write([
      { sql, params: [turn], required: true },
      ...taken.flatMap(({ marks }) => marks),
      ...(await sums(db, minutes.cells())),
    ]);
    if (won && !taken.some(({ more }) => more)) return;
  } while (mayGoOn());
}

async function takeRows(db: Database, into: Batch): Promise<Taken> {
  const rows = await db.read<Outcome & { counted_as: string | null }>(
    `SELECT ${OUTCOME}, counted_as FROM calls WHERE ${UNCOUNTED} ORDER BY id LIMIT ${TURN_ROWS}`,
  );
  const final: SqlValue[][] = [];
  const revisable: SqlValue[][] = [];
  for (const { counted_as, ...call } of rows) {
    if (counted_as) into.count(JSON.parse(counted_as) as Outcome, -1);
    into.count(call);
    // Marked with the code that was read, so that a change from now on makes the row uncounted again.
    if (mayBeRevised(call.error_code)) revisable.push([call.error_code, JSON.stringify(call), call.id]);
    else final.push([call.id]);
  }
  const marks = [
    { sql: "UPDATE calls SET counted_code = '*', counted_as = NULL WHERE id = ?", each: final },
    { sql: 'UPDATE calls SET counted_code = ?, counted_as = ? WHERE id = ?', each: revisable },
  ];
  return { marks, more: rows.length === TURN_ROWS };
}

async function takeBatches(db: Database, into: Batch): Promise<Taken> {
  const ids: string[] = [];
  let more: boolean;
  do {
    const batches = await db.read<{ id: string; cells: string }>(
      `SELECT id, cells FROM tally_batches WHERE id > ? ORDER BY id LIMIT ${BATCHES_A_READ}`,
      [ids.at(-1) ?? ''],
    );
    more = batches.length === BATCHES_A_READ;
    for (const { id, cells } of batches) {
      into.add(JSON.parse(cells) as Cell[]);
      ids.push(id);
    }
  } while (more && into.size <= TURN_CELLS && ids.length < TURN_BATCHES);
  return { marks: [{ sql: 'DELETE FROM tally_batches WHERE id = ?', each: ids.map((id) => [id]) }], more };
}

async function sums(db: Database, minutes: Cell[]): Promise<Statement[]> {
  const now = Date.now();
  const rows: SqlValue[][] = [];
  for (const { ms, keepMs } of RESOLUTIONS) {
    const steps = new Batch();
    for (const [minute, skill, rollup] of minutes) {
      const start = startOf(minute, ms);
      if (start >= now - keepMs) addToStep(steps, [start, skill, rollup]);
    }
    for (const [start, rollups] of steps.byStart) {
      for (const stored of await readStored(db, ms, start, [...rollups.keys()]))
        addRollup(steps.at(start, stored.skill), JSON.parse(stored.rollup) as Rollup);
      for (const [skill, rollup] of rollups) {
        trimCauses(rollup);
        rows.push([ms, start, skill, JSON.stringify(rollup)]);
      }
    }
  }
  const expire = `DELETE FROM tallies WHERE (grain, start, skill) IN (
    SELECT grain, start, skill FROM tallies WHERE grain = ? AND start < ? LIMIT ${TURN_CELLS})`;
  return [
    { sql: WRITE, each: rows },
    { sql: expire, each: RESOLUTIONS.map(({ ms, keepMs }) => [ms, now - keepMs]) },
  ];
}

async function readStored(
  db: Database,
  resolutionMs: number,
  start: number,
  skills: string[],
): Promise<{ skill: string; rollup: string }[]> {
  const reads: Promise<{ skill: string; rollup: string }[]>[] = [];
  for (let from = 0; from < skills.length; from += SKILLS_A_READ) {
    // Padded, so that one prepared statement serves every read.
    const some = Array.from({ length: SKILLS_A_READ }, (_, at) => skills[from + at] ?? null);
    reads.push(db.read(READ, [resolutionMs, start, ...some]));
  }
  return (await Promise.all(reads)).flat();
}
