/** The events that each skill last listened for, as a JSON list. They outlast a broken manifest and a missing folder. */
export const subscriptions: string[] = [
  'CREATE TABLE subscriptions (skill TEXT PRIMARY KEY, events TEXT NOT NULL, gone_at BIGINT)',
];
