/** One delivery for each skill that an event or a schedule starts. It is deleted once it is made. */
export const events: string[] = [
  `CREATE TABLE deliveries (
    id TEXT PRIMARY KEY,
    source TEXT NOT NULL,
    skill TEXT NOT NULL,
    input TEXT NOT NULL,
    lineage TEXT,
    created_at BIGINT NOT NULL,
    due_at BIGINT,
    owner TEXT,
    attempts INTEGER NOT NULL DEFAULT 0,
    round INTEGER NOT NULL DEFAULT 0,
    call_id TEXT,
    error_code TEXT,
    error_message TEXT
  )`,
  'CREATE INDEX deliveries_due ON deliveries (due_at) WHERE due_at IS NOT NULL',
  'CREATE TABLE schedules (id TEXT PRIMARY KEY, fired_at BIGINT NOT NULL)',
];
