/** An empty `skill`, `owner` or `session` means that the row is not narrowed to one. */
export const secrets: string[] = [
  `CREATE TABLE secrets (
    owner TEXT NOT NULL,
    session TEXT NOT NULL,
    skill TEXT NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    sealed TEXT NOT NULL,
    updated_at BIGINT NOT NULL,
    expires_at BIGINT,
    refreshing_until BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (owner, session, skill, name)
  )`,
  'CREATE INDEX secrets_by_expiry ON secrets (expires_at)',
  `CREATE TABLE secret_grants (
    skill TEXT NOT NULL,
    name TEXT NOT NULL,
    folder TEXT NOT NULL,
    hosts TEXT NOT NULL,
    dependencies TEXT NOT NULL,
    PRIMARY KEY (skill, name, folder)
  )`,
  `CREATE TABLE secret_uses (
    owner TEXT NOT NULL,
    skill TEXT NOT NULL,
    name TEXT NOT NULL,
    since BIGINT NOT NULL,
    uses BIGINT NOT NULL,
    PRIMARY KEY (owner, skill, name)
  )`,
  `CREATE TABLE oauth_flows (
    owner TEXT NOT NULL,
    name TEXT NOT NULL,
    session TEXT NOT NULL,
    state TEXT UNIQUE,
    confirmation TEXT,
    sealed TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (owner, name)
  )`,
];
