/** When each token was last used, and how each imported tool last compared with its server's. */
export const lastSeen: string[] = [
  'ALTER TABLE tokens ADD COLUMN last_used_at BIGINT',
  `CREATE TABLE tool_comparisons (
    skill TEXT NOT NULL,
    digest TEXT NOT NULL,
    difference TEXT,
    compared_at BIGINT NOT NULL,
    PRIMARY KEY (skill, digest)
  )`,
];
