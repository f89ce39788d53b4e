/** The workers of a cluster, a row for each pool that one serves, and the proof of the key that all nodes share. */
export const nodes: string[] = [
  `CREATE TABLE workers (
    node TEXT NOT NULL,
    pool TEXT NOT NULL,
    slots INTEGER NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (node, pool)
  )`,
  'CREATE TABLE cluster_key (id INTEGER PRIMARY KEY, fingerprint TEXT NOT NULL)',
];
