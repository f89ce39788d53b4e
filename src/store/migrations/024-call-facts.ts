/** The step that made a call, whether a worker runs it, who settled it, and the token behind an audit entry. */
export const callFacts: string[] = [
  'ALTER TABLE calls ADD COLUMN step TEXT',
  'ALTER TABLE calls ADD COLUMN by_worker INTEGER',
  'ALTER TABLE calls ADD COLUMN settled_by TEXT',
  'ALTER TABLE calls ADD COLUMN settled_at BIGINT',
  `UPDATE calls SET settled_by = audit.actor, settled_at = audit.at FROM audit
    WHERE audit.action = 'call.settled' AND audit.subject = calls.id`,
  'ALTER TABLE audit ADD COLUMN token TEXT',
];
