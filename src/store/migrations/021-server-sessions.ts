/** Which node has each caller's session with an MCP server, and which callers have ever had one. */
export const serverSessions: string[] = [
  `CREATE TABLE server_sessions (
    id TEXT PRIMARY KEY,
    session TEXT NOT NULL,
    server TEXT NOT NULL,
    caller TEXT NOT NULL,
    owner TEXT NOT NULL,
    started_at BIGINT NOT NULL
  )`,
  `CREATE TABLE server_callers (
    server TEXT NOT NULL,
    caller TEXT NOT NULL,
    first_session TEXT NOT NULL,
    seen_at BIGINT NOT NULL,
    PRIMARY KEY (server, caller)
  )`,
  'CREATE INDEX server_callers_by_time ON server_callers (seen_at)',
];
