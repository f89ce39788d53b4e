import type { RevokeOptions, TokenCalls, TokenRecord } from '../auth/tokens.js';
import { type Caller, ownerOf } from '../core/caller.js';
import { SkillError } from '../core/errors.js';
import type { Database } from '../store/database.js';
import type { Calls } from './calls.js';
import type { Job } from './journal/rows.js';

interface StoredCall {
  id: string;
  status: string;
  waits_for: string | null;
  job: string;
}

export function tokenRevoked(): SkillError {
  const message = 'Nothing ran, because the token that made this call was revoked.';
  return new SkillError('CANCELLED', message, { details: { cause: 'revoked' } });
}

/** Cancels a revoked token's calls that wait for approval. The others go on unless asked, since a rotation must lose no work. */
export async function endRevokedCalls(
  { db, calls }: { db: Database; calls: Calls },
  admin: Caller,
  token: TokenRecord,
  { cancelCalls }: RevokeOptions,
): Promise<TokenCalls> {
  const stored = await unfinishedCalls(db, token);
  const byId = new Map(stored.map((call) => [call.id, call]));
  const awaitsApproval = (call: StoredCall | undefined): boolean =>
    call?.status === 'waiting' && (call.waits_for === null || awaitsApproval(byId.get(call.waits_for)));
  const cancelled = stored.filter((call) => cancelCalls || awaitsApproval(call)).map(({ id }) => id);
  // A run comes before its steps, or it would take a cancelled step for a failed one, and might go on.
  for (const id of cancelled) await calls.cancel(admin, id, tokenRevoked());
  const ended = new Set(cancelled);
  return { cancelled_calls: cancelled, continuing_calls: [...byId.keys()].filter((id) => !ended.has(id)) };
}

/** Oldest first. */
async function unfinishedCalls(db: Database, token: TokenRecord): Promise<StoredCall[]> {
  const sql = ['queued', 'running', 'waiting']
    .map((status) => `SELECT id, status, waits_for, job FROM calls WHERE status = '${status}' AND job IS NOT NULL`)
    .join(' UNION ALL ');
  const owner = ownerOf({ ...token, id: token.user });
  return (await db.read<StoredCall>(`${sql} ORDER BY id`)).filter(({ job }) => {
    const { caller } = JSON.parse(job) as Job;
    // A call that 0.1.0 stored names no token, so any token of its caller may have made it.
    if (caller.tokenId === undefined) return ownerOf(caller) === owner && ['http', 'mcp'].includes(caller.door);
    return caller.tokenId === token.id;
  });
}
