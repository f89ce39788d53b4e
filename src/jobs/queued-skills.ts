import type { Database } from '../store/database.js';

// One step along the index for each skill. DISTINCT would read the whole backlog at every poll.
const SQL = `WITH RECURSIVE found (skill) AS (
    SELECT (SELECT min(skill) FROM calls WHERE status = 'queued')
    UNION ALL
    SELECT (SELECT min(skill) FROM calls WHERE status = 'queued' AND skill > found.skill) FROM found
    WHERE found.skill IS NOT NULL
  ) SELECT skill FROM found WHERE skill IS NOT NULL`;

/** The skills that have calls queued in the store. */
export async function queuedSkills(db: Database): Promise<string[]> {
  return (await db.read<{ skill: string }>(SQL)).map(({ skill }) => skill);
}
