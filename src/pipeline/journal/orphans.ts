import { hash } from 'node:crypto';
import type { Call } from '../../core/call.js';
import { ownerOf } from '../../core/caller.js';
import type { Statement } from '../../store/database.js';
import { digestInput } from './digest-input.js';

// An orphan is a call without a key whose result its caller never got: its connection was lost, or it waited for approval.

export const LIVE_ORPHAN =
  "caller = ? AND skill = ? AND orphan_digest IS NOT NULL AND (status <> 'done' OR orphan_until > ?)";

/** How many of a caller's calls are searched for a twin that has just ended. */
const LATEST_CALLS = 64;

/** Only a call from a transport can lose its connection, and a resend with a key is recognised by that key. */
export function mayBeResent({ mode, idempotencyKey, lineage }: Call): boolean {
  return mode === 'direct' && idempotencyKey === undefined && lineage === undefined;
}

/** Returns a row with `twin` if an identical call is under way on any node. */
export function findTwin({ id, caller, skillId }: Call, digest: string): Statement {
  // `|| ''` keeps the database on the index of running calls. The others would lead it through the caller's whole log.
  return {
    sql: `SELECT id AS twin FROM calls WHERE status = 'running' AND caller || '' = ? AND skill || '' = ?
      AND sent_digest = ? AND idempotency_key IS NULL AND id <> ? LIMIT 1`,
    params: [ownerOf(caller), skillId, digest, id],
  };
}

/** The same for one that ended after `since`: its worker can finish before its server has stored a lost connection. */
export function findEndedTwin({ caller, skillId }: Call, digest: string, since: number): Statement {
  return {
    sql: `SELECT id AS twin FROM (SELECT id, skill, sent_digest, idempotency_key, started_at + duration_ms AS ended_at
        FROM calls WHERE caller = ? ORDER BY id DESC LIMIT ${LATEST_CALLS}) AS latest
      WHERE skill = ? AND sent_digest = ? AND idempotency_key IS NULL AND ended_at > ? LIMIT 1`,
    params: [ownerOf(caller), skillId, digest, since],
  };
}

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
