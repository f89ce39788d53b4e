const SEPARATOR = "'\x1f'";
/** Postgres reads no field of a text that holds an escaped NUL. */
const JOB = String.raw`json(replace(job, '\u0000', '\ufffd'))`;
const TENANT = `(${JOB} -> 'caller' ->> 'tenant')`;
const SESSION = `(${JOB} ->> 'sessionId')`;

const HELD = [
  ['files', 'owner'],
  ['secrets', 'owner'],
  ['secret_uses', 'owner'],
  ['oauth_flows', 'owner'],
  ['submissions', 'submitter'],
];

/** What the settings say of the callers that no token in the database stands for. */
export interface JwtCallers {
  /** `access.oidc` is set. */
  accepted: boolean;
  /** It has a `tenant_claim`. */
  withTenants: boolean;
}

/**
 * Rows were stored under a caller's id alone, and now go by its id and tenant. A stored call tells the tenant of itself
 * and of the calls that it made. Where all of an id's tokens and stored calls agree, and no JWT can have named that id,
 * they tell it for the rest too. Otherwise the rest goes to the id with an empty tenant, which no caller is, until the
 * operator assigns it. `tenant_unknown` marks the rows that may be those of any caller with that id, inferred ones too.
 */
export const owners = (jwts: JwtCallers): string[] => [
  ...['calls', 'secrets', 'files', 'submissions'].map(
    (table) => `ALTER TABLE ${table} ADD COLUMN tenant_unknown INTEGER NOT NULL DEFAULT 0`,
  ),

  'CREATE TABLE told_calls (id TEXT PRIMARY KEY, caller TEXT NOT NULL, owner TEXT NOT NULL)',
  `INSERT INTO told_calls WITH RECURSIVE told (id, caller, owner) AS (
    SELECT id, caller, CASE
      WHEN (${JOB} -> 'caller' ->> 'anonymous') IS NOT NULL AND ${SESSION} <> '' THEN caller || ${SEPARATOR} || ${SEPARATOR} || ${SESSION}
      WHEN ${TENANT} <> '' THEN caller || ${SEPARATOR} || ${TENANT}
      ELSE caller END
    FROM calls WHERE job IS NOT NULL
    UNION ALL
    SELECT calls.id, calls.caller, told.owner FROM told JOIN calls ON calls.parent_id = told.id
    WHERE calls.job IS NULL AND calls.caller = told.caller
  ) SELECT id, caller, owner FROM told`,

  // The ids that are known to have had a tenant, and those whose tokens may share them with a tenant's JWTs.
  'CREATE TABLE told_ids (caller TEXT PRIMARY KEY, owner TEXT NOT NULL, owners INTEGER NOT NULL, tokens INTEGER NOT NULL)',
  `INSERT INTO told_ids SELECT caller, min(owner), count(DISTINCT owner), sum(token) FROM (
    SELECT caller, caller || coalesce(${SEPARATOR} || tenant, '') AS owner, 1 AS token FROM tokens
    UNION ALL SELECT caller, owner, 0 FROM told_calls WHERE caller <> 'anonymous'
  ) AS seen GROUP BY caller HAVING max(length(owner)) > length(caller) ${jwts.withTenants ? 'OR sum(token) > 0' : ''}`,
  // JWTs come through the same transports as tokens, and leave no record of their tenants.
  ...(jwts.accepted ? ['UPDATE told_ids SET owners = owners + 1'] : []),

  `UPDATE calls SET tenant_unknown = 1 WHERE NOT EXISTS (SELECT 1 FROM told_calls WHERE told_calls.id = calls.id)`,
  `UPDATE calls SET caller = (SELECT owner FROM told_calls WHERE told_calls.id = calls.id)
    WHERE id IN (SELECT id FROM told_calls WHERE owner <> caller)`,
  // Tokens say nothing of who came through the library or chat.
  `UPDATE calls SET caller = (SELECT owner FROM told_ids WHERE told_ids.caller = calls.caller)
    WHERE tenant_unknown = 1 AND door IN ('http', 'mcp') AND caller IN (SELECT caller FROM told_ids WHERE owners = 1 AND tokens > 0)`,
  `UPDATE told_ids SET owner = caller || ${SEPARATOR}
    WHERE owners > 1 OR EXISTS (SELECT 1 FROM calls WHERE calls.caller = told_ids.caller AND tenant_unknown = 1)`,
  `UPDATE calls SET caller = caller || ${SEPARATOR} WHERE tenant_unknown = 1 AND caller IN (SELECT caller FROM told_ids)`,

  `UPDATE secrets SET tenant_unknown = 1 WHERE owner <> ''
    AND (owner IN (SELECT caller FROM told_ids) OR owner NOT IN (SELECT caller FROM tokens))`,
  'UPDATE files SET tenant_unknown = 1',
  'UPDATE submissions SET tenant_unknown = 1',
  ...HELD.map(
    ([table, column]) =>
      `UPDATE ${table} SET ${column} = (SELECT told_ids.owner FROM told_ids WHERE told_ids.caller = ${table}.${column})
        WHERE ${column} IN (SELECT caller FROM told_ids)`,
  ),
  `CREATE INDEX calls_keys_of_unknown_tenant ON calls (skill, idempotency_key)
    WHERE tenant_unknown = 1 AND idempotency_key IS NOT NULL`,
  'DROP TABLE told_calls',
  'DROP TABLE told_ids',
];
