import { nameOf } from '../../core/caller.js';
import type { ErrorCode } from '../../core/errors.js';
import { groupBy } from '../../core/maps.js';
import { formatPackage, type McpServer } from '../../core/mcp-tool.js';
import type { ImportedServer, ServersOptions } from './servers.js';
import { SessionStore } from './sessions/session-store.js';

/** The failures that mean that a server did not start, or did not last. */
const DOWN = new Set<unknown>(['SKILL_UNAVAILABLE', 'SECRET_MISSING', 'PROCESS_CRASHED', 'PROCESS_OOM']);

export interface ServerState {
  prefix: string;
  source: string;
  tools: number;
  /** `failed`: it does not run, and its last call found it unable to. */
  state: 'running' | 'stopped' | 'failed';
  error?: string;
  /** Its processes, or connections if it is remote, on every node. One that callers share has no user. */
  sessions: { user?: string; tenant?: string; started_at: string }[];
}

export async function statesOf(servers: ImportedServer[], options: ServersOptions): Promise<ServerState[]> {
  await options.flushLog();
  const live = groupBy(await new SessionStore(options).live(), ({ server }) => server);
  const stateOf = async ({ prefix, name, tools }: ImportedServer): Promise<ServerState> => {
    const sessions = (live.get(name) ?? []).map(({ caller, started_at }) => {
      const { id, tenant } = nameOf(caller);
      return { ...(id && { user: id }), ...(tenant && { tenant }), started_at: new Date(started_at).toISOString() };
    });
    const error = sessions.length > 0 ? undefined : await lastFailure(tools, options);
    const state = sessions.length > 0 ? 'running' : error === undefined ? 'stopped' : 'failed';
    const source = sourceOf(tools[0].manifest.mcp?.server as McpServer);
    return { prefix, source, tools: tools.length, state, ...(error !== undefined && { error }), sessions };
  };
  return Promise.all(servers.map(stateOf));
}

function sourceOf(server: McpServer): string {
  if (server.registry) return `${server.registry}:${formatPackage(server)}`;
  return 'url' in server ? server.url.replace(/[?#].*/, '') : `exec:${server.exec}`;
}

async function lastFailure(tools: ImportedServer['tools'], { db }: ServersOptions): Promise<string | undefined> {
  const sql = `SELECT error_code, error_message FROM calls
    WHERE id = (SELECT max(id) FROM calls WHERE skill IN (${tools.map(() => '?').join()}))`;
  const ids = tools.map(({ id }) => id);
  const [last] = await db.read<{ error_code: ErrorCode | null; error_message: string | null }>(sql, ids);
  return DOWN.has(last?.error_code) ? (last?.error_message ?? '') : undefined;
}
