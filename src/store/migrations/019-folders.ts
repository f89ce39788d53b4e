/** Which volume holds each skill's data, and which programs and folders a skill had when it was granted a secret. */
export const folders: string[] = [
  'CREATE TABLE skill_data (name TEXT PRIMARY KEY, volume TEXT NOT NULL, held INTEGER NOT NULL)',
  "ALTER TABLE secret_grants ADD COLUMN machine TEXT NOT NULL DEFAULT '{}'",
];
