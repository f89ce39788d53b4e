export const fileLinks: string[] = [
  'CREATE TABLE file_links (digest TEXT PRIMARY KEY, direction TEXT NOT NULL, granted TEXT NOT NULL, expires_at BIGINT NOT NULL)',
  'CREATE INDEX file_links_expiry ON file_links (expires_at)',
];
