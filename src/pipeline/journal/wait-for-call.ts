import { backoff } from '../../core/backoff.js';
import { Cancellation } from '../../core/cancellation.js';
import type { Database } from '../../store/database.js';
import type { Lease } from '../../store/lease.js';
import { pause } from '../pause.js';
import { recoverCalls } from './recover.js';

const POLLING = { firstMs: 2, maxMs: 100 };

export interface CallState {
  status: 'queued' | 'running' | 'waiting' | 'done';
  binding: number;
  result: string | null;
  orphan_digest: string | null;
}

/**
 * Waits for a call that any process may run, and recovers it if that process has died. Gives the first state that is
 * not `running` and that `isEnough` accepts, or nothing if the call has no row.
 */
export async function waitForCall(
  { db, lease }: { db: Database; lease: Lease },
  id: string,
  isEnough: (state: CallState) => boolean = () => true,
  cancellation = new Cancellation(),
): Promise<CallState | undefined> {
  const sql = 'SELECT status, binding, result, orphan_digest FROM calls WHERE id = ?';
  for (let polls = 1; ; polls++) {
    const [state] = await db.read<CallState>(sql, [id]);
    if (!state || (state.status !== 'running' && isEnough(state))) return state;
    const delayMs = backoff(POLLING, polls);
    if (state.status === 'running' && delayMs === POLLING.maxMs) await recoverCalls(db, lease, id);
    await pause(delayMs, cancellation);
  }
}
