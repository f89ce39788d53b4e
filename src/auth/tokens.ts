import { hash, randomBytes } from 'node:crypto';
import type { Settings } from '../config/settings.js';
import { type Caller, isChatUserId, operator } from '../core/caller.js';
import { SkillError } from '../core/errors.js';
import type { Database, Statement } from '../store/database.js';
import type { Revisions } from '../store/revisions.js';
import type { Audit } from './audit.js';
import { type Identity, isPlainName, isReservedId, TokenRefused, unknownToken } from './identity.js';
import { requireKnownRoles } from './permissions.js';

export const TOKEN_PREFIX = 'sky_';
/** The revision of this topic rises with each revocation. */
export const TOKENS_TOPIC = 'tokens';
const RECORD_USE_EVERY_MS = 60_000;

export interface TokenRequest {
  user: string;
  roles: readonly string[];
  tenant?: string | undefined;
  label?: string | undefined;
  /** Undefined for a token that never expires. */
  lifetimeMs?: number | undefined;
}

export interface TokenRecord {
  id: string;
  user: string;
  roles: string[];
  status: 'active' | 'expired' | 'revoked';
  created_at: string;
  expires_at?: string;
  /** It may be up to a minute before the true last use. */
  last_used_at?: string;
  tenant?: string;
  label?: string;
}

/** What became of a revoked token's unfinished calls, by their ids. */
export interface TokenCalls {
  cancelled_calls: string[];
  continuing_calls: string[];
}

export interface RevokeOptions {
  /** Cancels the accepted async calls too, beside those that wait for approval. */
  cancelCalls?: boolean | undefined;
}

type EndCalls = (admin: Caller, token: TokenRecord, options: RevokeOptions) => Promise<TokenCalls>;

interface TokenRow {
  id: string;
  caller: string;
  roles: string;
  tenant: string | null;
  label: string | null;
  created_at: number;
  expires_at: number | null;
  revoked_at: number | null;
  last_used_at: number | null;
}

export interface TokenDeps {
  db: Database;
  audit: Audit;
  revisions: Revisions;
  settings: () => Settings;
}

/** The project's API tokens. Only their digests are stored. */
export class Tokens {
  readonly #deps: TokenDeps;
  /** By id, when this process last recorded a token's use. */
  readonly #recordedAt = new Map<string, number>();
  #recording: Promise<unknown> | undefined;
  /** Set once the project can run calls, which needs the tokens first. */
  endCalls: EndCalls | undefined;

  constructor(deps: TokenDeps) {
    this.#deps = deps;
  }

  /** Never expose this over HTTP: an admin could create a second identity and approve their own calls. */
  async create(caller: Caller, request: TokenRequest): Promise<TokenRecord & { token: string }> {
    const { audit, db, settings } = this.#deps;
    audit.requireAdmin(caller, 'create a token');
    checkNames(request);
    requireKnownRoles(request.roles, settings());
    const id = `tok_${randomBytes(6).toString('hex')}`;
    const { token, statements } = this.#mint(caller, id, request);
    await db.write(statements, { sync: true });
    return { token, ...(await this.#get(id)) };
  }

  /** Gives the token only to the one process that made it. Once revoked, it is not made again. */
  async createFirstAdmin(): Promise<string | undefined> {
    const { token, statements } = this.#mint(operator('cli'), 'first-admin', { user: 'admin', roles: ['admin'] });
    return (await this.#deps.db.write(statements, { sync: true })) && token;
  }

  /** Oldest first. */
  async list(caller: Caller): Promise<TokenRecord[]> {
    this.#deps.audit.requireAdmin(caller, 'list tokens');
    await this.#recording;
    return (await this.#deps.db.read<TokenRow>('SELECT * FROM tokens ORDER BY created_at, id')).map(toRecord);
  }

  /** Takes a token's id, or the token itself, as when a leaked one is found. */
  async revoke(
    caller: Caller,
    idOrToken: string,
    options: RevokeOptions = {},
  ): Promise<TokenRecord & Partial<TokenCalls>> {
    const { audit, revisions } = this.#deps;
    audit.requireAdmin(caller, 'revoke a token');
    const { id, user } = await this.#get(idOrToken.trim());
    const sql = 'UPDATE tokens SET revoked_at = ? WHERE id = ? AND revoked_at IS NULL RETURNING id';
    await revisions.change(TOKENS_TOPIC, [
      { sql, params: [Date.now(), id], required: true },
      audit.statement({ actor: caller, action: 'token.revoked', subject: id, detail: { user } }),
    ]);
    const token = await this.#get(id);
    return { ...token, ...(await this.endCalls?.(caller, token, options)) };
  }

  /** Throws `TokenRefused`. */
  async identify(digest: string): Promise<Identity> {
    const [row] = await this.#deps.db.read<TokenRow>('SELECT * FROM tokens WHERE digest = ?', [digest]);
    if (!row) throw unknownToken();
    const { id, user, roles, tenant, status } = toRecord(row);
    if (status === 'active') return { id: user, roles, tenant, tokenId: id, goodUntil: row.expires_at ?? Infinity };
    throw new TokenRefused(status, `The token ${id} is ${status}. Ask the server's operator for a new one.`, user);
  }

  /** Writes at most once a minute for each token, and the request neither waits for that nor fails with it. */
  noteUse(id: string, now: number): void {
    if (now - (this.#recordedAt.get(id) ?? 0) < RECORD_USE_EVERY_MS) return;
    this.#recordedAt.set(id, now);
    const sql = 'UPDATE tokens SET last_used_at = ? WHERE id = ? AND coalesce(last_used_at, 0) < ?';
    this.#recording = this.#deps.db.write([{ sql, params: [now, id, now] }]).catch(() => {});
  }

  #mint(actor: Caller, id: string, request: TokenRequest): { token: string; statements: Statement[] } {
    const { user, tenant = null, label = null, lifetimeMs } = request;
    const roles = [...new Set(request.roles)];
    const token = TOKEN_PREFIX + randomBytes(32).toString('base64url');
    const now = Date.now();
    const expiresAt = lifetimeMs === undefined ? null : now + Math.round(lifetimeMs);
    const sql = `INSERT INTO tokens (id, digest, caller, roles, tenant, label, created_at, expires_at)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING id`;
    const params = [id, hash('sha256', token), user, JSON.stringify(roles), tenant, label, now, expiresAt];
    const event = { actor, action: 'token.created', subject: id, detail: { user, roles } };
    return { token, statements: [{ sql, params, required: true }, this.#deps.audit.statement(event)] };
  }

  async #get(idOrToken: string): Promise<TokenRecord> {
    const sql = 'SELECT * FROM tokens WHERE id = ? OR digest = ?';
    const [row] = await this.#deps.db.read<TokenRow>(sql, [idOrToken, hash('sha256', idOrToken)]);
    if (row) return toRecord(row);
    throw new SkillError('NOT_FOUND', 'There is no such token. "skillyard token list" shows their ids.');
  }
}

export async function isRevoked(db: Database, { tokenId }: Caller): Promise<boolean> {
  if (!tokenId) return false;
  return (await db.read('SELECT id FROM tokens WHERE id = ? AND revoked_at IS NOT NULL', [tokenId])).length > 0;
}

function checkNames({ user, tenant, label }: TokenRequest): void {
  for (const [what, name] of Object.entries({ user, tenant, label })) {
    if (name === undefined || isPlainName(name)) continue;
    throw new SkillError('INVALID_INPUT', `A token's ${what} must be 1 to 255 printable characters.`);
  }
  if (isReservedId(user) || isChatUserId(user)) {
    throw new SkillError('INVALID_INPUT', `"${user}" is one of Skillyard's own callers. Choose another user.`);
  }
}

function toRecord(row: TokenRow): TokenRecord {
  const expired = row.expires_at !== null && row.expires_at <= Date.now();
  return {
    id: row.id,
    user: row.caller,
    roles: JSON.parse(row.roles) as string[],
    status: row.revoked_at !== null ? 'revoked' : expired ? 'expired' : 'active',
    created_at: new Date(row.created_at).toISOString(),
    ...(row.expires_at !== null && { expires_at: new Date(row.expires_at).toISOString() }),
    ...(row.last_used_at !== null && { last_used_at: new Date(row.last_used_at).toISOString() }),
    ...(row.tenant !== null && { tenant: row.tenant }),
    ...(row.label !== null && { label: row.label }),
  };
}
