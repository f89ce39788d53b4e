import { isAdmin } from '../../auth/permissions.js';
import { type Caller, nameOf, ownerOf } from '../../core/caller.js';
import type { ErrorCode } from '../../core/errors.js';
import { groupBy } from '../../core/maps.js';
import { formatPackage, type McpServer } from '../../core/mcp-tool.js';
import type { Skill } from '../../core/skill.js';
import type { Account } from '../../secrets/oauth/accounts.js';
import type { ErrorReason } from '../../telemetry/error-reason.js';
import { readComparisons, type ToolChange } from './comparisons.js';
import type { ImportedServer, ServersOptions } from './servers.js';
import { type SessionRow, SessionStore } from './sessions/session-store.js';

/** The failures that mean that a server did not start, or did not last. */
const DOWN = new Set<unknown>(['SKILL_UNAVAILABLE', 'SECRET_MISSING', 'PROCESS_CRASHED', 'PROCESS_OOM']);

/** A server as one caller sees it. Anyone but an admin sees only their own tools, sessions and calls. */
export interface ServerState {
  prefix: string;
  /** For an admin, like the `mcp` key of a manifest. */
  source?: string;
  tools: number;
  skills: string[];
  /**
   * `failed`: it does not run, and its last call found it unable to.
   * `needs_sign_in`: the caller's `account` is not connected, has ended, or was refused by the server.
   */
  state: 'running' | 'stopped' | 'failed' | 'needs_sign_in';
  error?: string;
  /** The secret that holds each user's OAuth token. */
  account?: string;
  /** Its processes, or connections if it is remote, on every node. One that callers share has no user. */
  sessions: { user?: string; tenant?: string; started_at: string }[];
  /** The tools that differed from their import at the last comparison. */
  changed_tools: { skill: string; change: ToolChange }[];
  compared_at?: string;
}

interface LastCall {
  started_at: number;
  error_code: ErrorCode | null;
  error_message: string | null;
  error_reason: ErrorReason | null;
}

export async function statesOf(
  servers: ImportedServer[],
  caller: Caller,
  options: ServersOptions,
): Promise<ServerState[]> {
  if (servers.length === 0) return [];
  await options.flushLog();
  const owner = ownerOf(caller);
  const visible = (await new SessionStore(options).live()).filter(
    (session) => isAdmin(caller) || ['', owner].includes(session.caller),
  );
  const live = groupBy(visible, ({ server }) => server);
  const accounts = await (await options.secrets.ofUsers()).accounts(caller);

  const stateOf = async ({ prefix, name, tools }: ImportedServer): Promise<ServerState> => {
    const server = tools[0].manifest.mcp?.server as McpServer;
    const sessions = (live.get(name) ?? []).map(shownSession);
    const account = accounts.find((each) => tools[0].manifest.required_secrets.includes(each.name));
    const [own, comparisons] = await Promise.all([lastCall(tools, options, owner), readComparisons(options.db, tools)]);
    const last = isAdmin(caller) ? await lastCall(tools, options) : own;
    const signIn = account && needsSignIn(account, own);
    // A remote server's session outlives the server, so it proves nothing.
    const error = signIn || (sessions.length > 0 && !('url' in server)) ? undefined : failureOf(last, server, account);
    const comparedAt = Math.max(0, ...comparisons.map(({ compared_at }) => compared_at));
    return {
      prefix,
      ...(isAdmin(caller) && { source: sourceOf(server) }),
      tools: tools.length,
      skills: tools.map(({ id }) => id),
      state: signIn ? 'needs_sign_in' : error !== undefined ? 'failed' : sessions.length > 0 ? 'running' : 'stopped',
      ...(error !== undefined && { error }),
      ...(account && { account: account.name }),
      sessions,
      changed_tools: comparisons.flatMap(({ skill, difference }) => (difference ? { skill, change: difference } : [])),
      ...(comparedAt > 0 && { compared_at: new Date(comparedAt).toISOString() }),
    };
  };
  return Promise.all(servers.map(stateOf));
}

function shownSession({ caller, started_at }: SessionRow): ServerState['sessions'][number] {
  const { id, tenant } = nameOf(caller);
  return { ...(id && { user: id }), ...(tenant && { tenant }), started_at: new Date(started_at).toISOString() };
}

function sourceOf(server: McpServer): string {
  if (server.registry) return `${server.registry}:${formatPackage(server)}`;
  return 'url' in server ? server.url.replace(/[?#].*/, '') : `exec:${server.exec}`;
}

function needsSignIn({ state, connected_at = '', has_value }: Account, own: LastCall | undefined): boolean {
  if (state !== 'connected') return !has_value;
  return own?.error_reason === 'unauthorized' && own.started_at >= Date.parse(connected_at);
}

function failureOf(last: LastCall | undefined, server: McpServer, account: Account | undefined): string | undefined {
  const reason = last?.error_reason;
  // One user's lack of an account says nothing about the server.
  if (account && (reason === 'unauthorized' || reason === 'no_account')) return undefined;
  return DOWN.has(last?.error_code) || ('url' in server && reason) ? (last?.error_message ?? '') : undefined;
}

async function lastCall(tools: Skill[], { db }: ServersOptions, owner?: string): Promise<LastCall | undefined> {
  const whose = owner === undefined ? [] : [owner];
  const sql = `SELECT started_at, error_code, error_message, error_reason FROM calls WHERE id =
    (SELECT max(id) FROM calls WHERE skill IN (${tools.map(() => '?').join()})${whose.length > 0 ? ' AND caller = ?' : ''})`;
  return (await db.read<LastCall>(sql, [...tools.map(({ id }) => id), ...whose]))[0];
}
