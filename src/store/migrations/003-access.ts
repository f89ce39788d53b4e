export const access: string[] = [
  `CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    caller TEXT NOT NULL,
    roles TEXT NOT NULL,
    created_at BIGINT NOT NULL
  )`,
];
