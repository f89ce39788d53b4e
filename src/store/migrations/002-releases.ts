/** Which version of a skill serves, and the revisions by which processes learn of each other's changes. */
export const releases: string[] = [
  `CREATE TABLE releases (
    skill TEXT PRIMARY KEY,
    version TEXT NOT NULL,
    folder TEXT NOT NULL,
    candidate TEXT,
    percent DOUBLE PRECISION,
    rollout_since BIGINT,
    note TEXT
  )`,
  `CREATE TABLE switches (
    skill TEXT NOT NULL,
    version TEXT NOT NULL,
    state TEXT NOT NULL,
    note TEXT,
    PRIMARY KEY (skill, version)
  )`,
  `CREATE TABLE contracts (
    skill TEXT NOT NULL,
    version TEXT NOT NULL,
    schemas TEXT NOT NULL,
    PRIMARY KEY (skill, version)
  )`,
  'CREATE TABLE revisions (topic TEXT PRIMARY KEY, revision BIGINT NOT NULL)',
];
