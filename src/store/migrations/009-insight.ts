/** True in SQL for a finished call that the tallies lack, or whose outcome has changed since. `*` marks a final outcome. */
export const UNCOUNTED = "status = 'done' AND counted_code <> '*' AND counted_code <> coalesce(error_code, '')";

export const UNSETTLED = "error_code = 'OUTCOME_UNKNOWN' AND status = 'done' AND replayed = 0";

/** Running totals of the call log, and alerts. */
export const insight: string[] = [
  "ALTER TABLE calls ADD COLUMN counted_code TEXT NOT NULL DEFAULT '?'",
  'ALTER TABLE calls ADD COLUMN counted_as TEXT',
  `CREATE INDEX calls_uncounted ON calls (id) WHERE ${UNCOUNTED}`,
  `CREATE INDEX calls_unsettled ON calls (id) WHERE ${UNSETTLED}`,
  'CREATE INDEX calls_by_parent ON calls (parent_id, id) WHERE parent_id IS NOT NULL',
  'CREATE TABLE tally_batches (id TEXT PRIMARY KEY, cells TEXT NOT NULL)',
  `CREATE TABLE tallies (
    grain BIGINT NOT NULL,
    start BIGINT NOT NULL,
    skill TEXT NOT NULL,
    tally TEXT NOT NULL,
    PRIMARY KEY (grain, start, skill)
  )`,
  'CREATE TABLE tally_turn (turn BIGINT NOT NULL)',
  'INSERT INTO tally_turn (turn) VALUES (0)',
  'CREATE TABLE alert_marks (subject TEXT PRIMARY KEY, quiet_until BIGINT NOT NULL)',
  `CREATE TABLE alert_queue (
    channel TEXT NOT NULL,
    id TEXT NOT NULL,
    alert TEXT NOT NULL,
    PRIMARY KEY (channel, id)
  )`,
  'CREATE TABLE alert_channels (channel TEXT PRIMARY KEY, next_at BIGINT NOT NULL, failures INTEGER NOT NULL)',
];
