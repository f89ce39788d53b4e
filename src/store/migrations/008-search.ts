/** What models made of skills' text (vectors, likely requests), under a digest of the model and the text. */
export const search: string[] = [
  'CREATE TABLE search_cache (digest TEXT PRIMARY KEY, value TEXT NOT NULL, used_at BIGINT NOT NULL)',
  'CREATE INDEX search_cache_by_use ON search_cache (used_at)',
];
