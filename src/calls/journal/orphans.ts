import { hash } from 'node:crypto';
import type { Call } from '../../skill/call.js';
import { ownerOf } from '../../skill/caller.js';
import type { Statement } from '../../store/database.js';
import { digestInput } from './digest-input.js';

// An orphan is a call without a key whose result its caller never got: its connection was lost, or it waited for approval.

export const LIVE_ORPHAN =
  "caller = ? AND skill = ? AND orphan_digest IS NOT NULL AND (status <> 'done' OR orphan_until > ?)";

/** Returns a row if the caller has any orphan of this skill. */
export function findOrphan({ caller, skillId }: Call): Statement {
  return {
    sql: `SELECT caller, skill FROM calls WHERE ${LIVE_ORPHAN} LIMIT 1`,
    params: [ownerOf(caller), skillId, Date.now()],
  };
}

export function orphanDigest({ sent, inputJson }: Call): string {
  return digestInput(sent) ?? hash('sha256', inputJson, 'base64url');
}
