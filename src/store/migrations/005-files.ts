/** Callers' files. `size` is null until a file is whole; `charge` is what it counts for against the quotas. */
export const files: string[] = [
  `CREATE TABLE files (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    name TEXT NOT NULL,
    type TEXT NOT NULL,
    size BIGINT,
    charge BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
  )`,
  'CREATE INDEX files_by_owner ON files (owner, expires_at, charge)',
  'CREATE INDEX files_by_expiry ON files (expires_at, charge)',
];
