import type { Database } from '../../store/database.js';
import { UNSETTLED } from '../../store/migrations/009-insight.js';
import { digestInput } from './digest-input.js';

/** Every side effect waits for this much to be written, so a longer input is cut. */
const MAX_AHEAD_CHARS = 64 * 1024;

/** What is stored of an input before its effect begins, so that a person can settle the call after a crash. */
export function inputAhead(inputJson: string): string {
  if (inputJson.length <= MAX_AHEAD_CHARS) return inputJson;
  return JSON.stringify({ truncated: true, characters: inputJson.length, start: inputJson.slice(0, MAX_AHEAD_CHARS) });
}

/** The id of the owner's latest call to this skill, with the same input, whose outcome is still unknown. */
export async function findUnsettled(
  db: Database,
  { caller, skill, input }: { caller: string; skill: string; input: string },
): Promise<string | undefined> {
  // Few calls are unsettled, and a caller may have very many others.
  const sql = `WITH unsettled AS MATERIALIZED (SELECT id, caller, skill FROM calls WHERE ${UNSETTLED})
    SELECT id FROM unsettled WHERE caller = ? AND skill = ? ORDER BY id DESC`;
  // Inputs that differ only in the order of their keys have the same length.
  const same = 'SELECT input FROM calls WHERE id = ? AND octet_length(input) = ?';
  let digest: string | undefined;
  for (const { id } of await db.read<{ id: string }>(sql, [caller, skill])) {
    const [row] = await db.read<{ input: string }>(same, [id, Buffer.byteLength(input)]);
    if (row && digestInput(JSON.parse(row.input)) === (digest ??= digestInput(JSON.parse(input)))) return id;
  }
  return undefined;
}
