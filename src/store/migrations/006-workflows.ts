/** The journal of each workflow run with side effects, until its call is done. A step without an outcome has begun. */
export const workflows: string[] = [
  `CREATE TABLE workflow_runs (
    id TEXT PRIMARY KEY,
    plan TEXT NOT NULL,
    epoch INTEGER NOT NULL DEFAULT 0,
    spent_ms BIGINT NOT NULL DEFAULT 0,
    failure TEXT
  )`,
  `CREATE TABLE workflow_steps (
    run_id TEXT NOT NULL,
    name TEXT NOT NULL,
    outcome TEXT,
    PRIMARY KEY (run_id, name)
  )`,
];
