import type { Call } from '../../core/call.js';
import { nameOf, ownerOf } from '../../core/caller.js';
import { SkillError } from '../../core/errors.js';
import type { Database } from '../../store/database.js';
import { UNSETTLED } from '../../store/migrations/009-insight.js';

export interface KeyHolder {
  id: string;
  sent_digest: string | null;
  input_digest: string;
  /** Null unless the call is stored so that it runs whatever becomes of its caller. */
  job_rank: number | null;
}

interface KeyRow extends KeyHolder {
  caller: string;
  tenant_unknown: number;
  keep_until: number | null;
}

const WITH_KEY = `SELECT id, caller, tenant_unknown, sent_digest, input_digest, job_rank,
  CASE WHEN ${UNSETTLED} THEN NULL ELSE keep_until END AS keep_until FROM calls WHERE skill = ? AND idempotency_key = ?`;
/** A row from before tenants were recorded may have been given to another tenant than the one that made it. */
const FIND_KEY = `${WITH_KEY} AND caller = ? UNION ALL ${WITH_KEY} AND tenant_unknown = 1`;

/** The earlier call that holds this call's idempotency key. A key that has expired is freed. */
export async function findKeyHolder(
  db: Database,
  { caller, skillId, idempotencyKey = '' }: Call,
): Promise<KeyHolder | undefined> {
  const found = await db.read<KeyRow>(FIND_KEY, [skillId, idempotencyKey, ownerOf(caller), skillId, idempotencyKey]);
  const rows = found.filter((row) => nameOf(row.caller).id === caller.id);
  const isLive = ({ keep_until }: KeyRow): boolean => !keep_until || keep_until > Date.now();
  const own = rows.find((row) => row.caller === ownerOf(caller));
  // Any anonymous session may have made an old call that now lies with the callers that give none.
  if (own && isLive(own) && caller.anonymous && own.tenant_unknown === 1) throw keyOfUnknownTenant();
  if (own && isLive(own)) return own;
  if (own) await db.write([{ sql: 'UPDATE calls SET idempotency_key = NULL WHERE id = ?', params: [own.id] }]);
  if (rows.some((row) => row.tenant_unknown === 1 && isLive(row))) throw keyOfUnknownTenant();
  return undefined;
}

/** Refuse: replaying the result might leak it to another tenant, and running again might repeat the effect. */
function keyOfUnknownTenant(): SkillError {
  return new SkillError(
    'IDEMPOTENCY_CONFLICT',
    'This idempotency key was used under your id before tenants and sessions were recorded, perhaps by you. Nothing ran. If this is a new request, use a new key. If it is a repeat, ask the operator to run "skillyard assign".',
    { details: { cause: 'tenant_unknown' } },
  );
}
