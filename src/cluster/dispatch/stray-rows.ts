import { type Repeating, repeat } from '../../store/repeat.js';
import type { NodeParts } from './parts.js';

const SWEEP_MS = 5000;

/**
 * A claim can commit although its connection broke before the answer. The row then runs nowhere, under a lease that never
 * expires. This gives up each row that is found so twice in a row, and recovery takes it from there.
 */
export function sweepStrayRows({ db, lease, log, switchboard }: NodeParts): Repeating {
  let suspects = new Set<string>();
  return repeat({ what: 'look for stray calls', everyMs: SWEEP_MS, log }, async () => {
    const earlier = suspects;
    suspects = new Set();
    const own = "status = 'running' AND owner = ?";
    const rows = await db.read<{ id: string }>(`SELECT id FROM calls WHERE ${own}`, [lease.owner]);
    const running = new Set(Array.from(switchboard().running, ({ id }) => id));
    suspects = new Set(rows.map(({ id }) => id).filter((id) => !running.has(id)));
    const each = [...suspects].filter((id) => earlier.has(id)).map((id) => [id, lease.owner]);
    if (each.length > 0) await db.write([{ sql: `UPDATE calls SET owner = 'nobody' WHERE id = ? AND ${own}`, each }]);
  });
}
