import { hash, randomBytes } from 'node:crypto';
import type { Caller, Door } from '../skill/caller.js';
import { SkillError } from '../skill/errors.js';
import type { Database } from '../store/database.js';

const ADMIN_TOKEN_VARIABLE = 'SKILLYARD_ADMIN_TOKEN';
const ADMIN: Identity = { id: 'admin', roles: ['admin'] };

type Identity = Pick<Caller, 'id' | 'roles'>;

/** Turns bearer tokens into callers. Only digests of tokens are kept. */
export class Tokens {
  readonly #db: Database;
  readonly #anonymous: boolean;
  readonly #known = new Map<string, Identity>();
  readonly #adminFromEnvironment = process.env[ADMIN_TOKEN_VARIABLE]?.trim();

  constructor(db: Database, anonymous: boolean) {
    this.#db = db;
    this.#anonymous = anonymous;
    if (this.#adminFromEnvironment) this.#known.set(hash('sha256', this.#adminFromEnvironment), ADMIN);
  }

  authenticate(token: string | undefined, door: Door): Caller | Promise<Caller> {
    if (token === undefined) {
      if (this.#anonymous) return { id: 'anonymous', roles: [], door, anonymous: true, unrestricted: true };
      throw new SkillError('UNAUTHENTICATED', 'Send a token, as the header "Authorization: Bearer TOKEN".');
    }
    const digest = hash('sha256', token);
    const identity = this.#known.get(digest);
    return identity ? { id: identity.id, roles: identity.roles, door } : this.#lookUp(digest, door);
  }

  async ensureAdminToken(): Promise<string | undefined> {
    if (this.#adminFromEnvironment) return undefined;
    const token = `sky_${randomBytes(32).toString('base64url')}`;
    const sql = `INSERT INTO tokens (id, digest, caller, roles, created_at) VALUES ('first-admin', ?, ?, ?, ?)
      ON CONFLICT DO NOTHING RETURNING id`;
    const params = [hash('sha256', token), ADMIN.id, JSON.stringify(ADMIN.roles), Date.now()];
    return (await this.#db.write([{ sql, params, required: true }], { sync: true })) && token;
  }

  async #lookUp(digest: string, door: Door): Promise<Caller> {
    const sql = 'SELECT caller, roles FROM tokens WHERE digest = ?';
    const [row] = await this.#db.read<{ caller: string; roles: string }>(sql, [digest]);
    if (!row)
      throw new SkillError(
        'UNAUTHENTICATED',
        "This project does not know that token. Ask the server's operator for one.",
      );
    const identity = { id: row.caller, roles: JSON.parse(row.roles) as string[] };
    this.#known.set(digest, identity);
    return { ...identity, door };
  }
}
