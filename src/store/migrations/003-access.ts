export const access: string[] = [
  `CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    caller TEXT NOT NULL,
    roles TEXT NOT NULL,
    tenant TEXT,
    label TEXT,
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    revoked_at BIGINT
  )`,
  `CREATE TABLE audit (
    id TEXT PRIMARY KEY,
    at BIGINT NOT NULL,
    actor TEXT NOT NULL,
    door TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT NOT NULL,
    detail TEXT,
    refusal INTEGER NOT NULL,
    times BIGINT NOT NULL
  )`,
  'CREATE INDEX audit_by_actor ON audit (actor, id)',
  'CREATE INDEX audit_refusals ON audit (id) WHERE refusal = 1',
];
