/**
 * Only a cluster fills these. `skill_history` has every pair that `skill_folders` ever had. A blob is named by a
 * folder's digest or a submission's id, and its `data` is base64.
 */
export const catalog: string[] = [
  'CREATE TABLE skill_folders (folder TEXT PRIMARY KEY, digest TEXT NOT NULL)',
  'CREATE TABLE skill_history (folder TEXT NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (folder, digest))',
  `CREATE TABLE blobs (
    name TEXT NOT NULL,
    chunk BIGINT NOT NULL,
    data TEXT NOT NULL,
    written_at BIGINT NOT NULL,
    PRIMARY KEY (name, chunk)
  )`,
  'CREATE TABLE dependency_locks (wanted TEXT PRIMARY KEY, lockfile TEXT NOT NULL)',
];
