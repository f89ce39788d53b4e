/** Chat messages that came in, and replies that have yet to go out. `sealed` is encrypted, since it holds reply addresses. */
export const chat: string[] = [
  `CREATE TABLE chat_inbox (
    id TEXT PRIMARY KEY,
    platform TEXT NOT NULL,
    received_at BIGINT NOT NULL,
    sealed TEXT NOT NULL,
    done INTEGER NOT NULL DEFAULT 0,
    owner TEXT,
    call_id TEXT,
    announced TEXT
  )`,
  'CREATE INDEX chat_inbox_open ON chat_inbox (id) WHERE done = 0',
  'CREATE INDEX chat_inbox_by_age ON chat_inbox (received_at)',
  'CREATE INDEX chat_inbox_by_call ON chat_inbox (call_id) WHERE call_id IS NOT NULL',
  `CREATE TABLE chat_outbox (
    id TEXT PRIMARY KEY,
    platform TEXT NOT NULL,
    sealed TEXT NOT NULL,
    due_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    tries INTEGER NOT NULL DEFAULT 0,
    refused INTEGER NOT NULL DEFAULT 0,
    owner TEXT
  )`,
  'CREATE INDEX chat_outbox_due ON chat_outbox (due_at)',
  'CREATE TABLE chat_signatures (id TEXT PRIMARY KEY, body_digest TEXT NOT NULL, received_at BIGINT NOT NULL)',
];
