import { hash, randomBytes } from 'node:crypto';
import type { Settings } from '../../config/settings.js';
import type { OAuthProvider } from '../../config/settings/sections/secrets.js';
import { describeOwner } from '../../core/caller.js';
import { messageOf, SkillError } from '../../core/errors.js';
import type { Log } from '../../core/log.js';
import type { Database } from '../../store/database.js';
import type { Sealed, Slot, Store } from '../store.js';
import { ruleOf } from '../value.js';
import { authorizeUrl, errorCode, isFromAnother, requestTokens, withClientSecret } from './provider.js';

const FLOW_MS = 600_000;

type FlowRow = Omit<Sealed, 'skill' | 'kind'>;

/** Why a provider's redirect connected nothing. It is the `cause` in the error's details. */
export type FlowFailure = 'expired' | 'declined' | 'refused' | 'other_provider' | 'no_token';

interface FlowDeps {
  db: Database;
  log: Log;
  settings: () => Settings;
}

/**
 * Connects an account in three steps. The browser at the callback has no token, so it proves nothing about who started:
 * without the last step, a user could send the link to a colleague and get the colleague's account.
 */
export class Flows {
  readonly #deps: FlowDeps;
  readonly #store: Store;

  constructor(deps: FlowDeps, store: Store) {
    this.#deps = deps;
    this.#store = store;
  }

  /** Replaces the user's earlier try for this name. */
  async start(slot: Slot): Promise<{ url: string; expires_at: string }> {
    const provider = this.#provider(slot.name);
    const state = randomBytes(32).toString('base64url');
    const verifier = randomBytes(32).toString('base64url');
    const expiresAt = Date.now() + FLOW_MS;
    const sql = `INSERT INTO oauth_flows (owner, name, session, state, sealed, expires_at) VALUES (?, ?, ?, ?, ?, ?)
      ON CONFLICT (owner, name) DO UPDATE SET session = excluded.session, state = excluded.state, confirmation = NULL,
      sealed = excluded.sealed, expires_at = excluded.expires_at`;
    const sealed = this.#store.seal(slot, 'flow', verifier);
    await this.#deps.db.write([
      { sql: 'DELETE FROM oauth_flows WHERE expires_at <= ?', params: [Date.now()] },
      { sql, params: [slot.owner, slot.name, slot.session, hash('sha256', state), sealed, expiresAt] },
    ]);
    return { url: authorizeUrl(provider, state, verifier), expires_at: new Date(expiresAt).toISOString() };
  }

  /** Takes the provider's redirect, once, and gives the code that the user confirms with. */
  async receive(query: {
    state?: string;
    code?: string;
    error?: string;
    iss?: string;
  }): Promise<{ name: string; code: string }> {
    const { db, log } = this.#deps;
    const spend = 'UPDATE oauth_flows SET state = NULL WHERE state = ? AND expires_at > ? RETURNING *';
    const params = [hash('sha256', query.state ?? ''), Date.now()];
    const row = (await db.write<FlowRow>([{ sql: spend, params }]))?.[0];
    if (!row) throw notConnected('This link is unknown, has been used or has expired.', { cause: 'expired' });
    const { name } = row;
    const failure = (cause: FlowFailure, message: string): SkillError => {
      // A browser is told only the cause, and these are the operator's to mend.
      if (cause !== 'declined')
        log({ level: 'warn', message: `Cannot connect ${name} for ${describeOwner(row.owner)}: ${message}` });
      return notConnected(message, { cause, name });
    };
    if (!query.code) {
      const cause = query.error === 'access_denied' ? 'declined' : 'refused';
      throw failure(cause, `The provider gave no access (${errorCode(query.error)}).`);
    }

    const slot = { ...row, skill: '' };
    const provider = this.#provider(row.name);
    if (isFromAnother(provider, query.iss)) throw failure('other_provider', 'The answer came from another provider.');
    const grant = {
      grant_type: 'authorization_code',
      code: query.code,
      redirect_uri: provider.redirect_url,
      code_verifier: this.#store.open({ ...slot, kind: 'flow' }),
    };
    const tokens = await withClientSecret(provider, this.#store)
      .then((client) => requestTokens(client, grant))
      .catch((error: unknown) => {
        throw failure('no_token', messageOf(error));
      });
    const code = randomBytes(8).toString('hex');
    const sql = 'UPDATE oauth_flows SET sealed = ?, confirmation = ? WHERE owner = ? AND name = ? AND sealed = ?';
    const sealed = this.#store.seal(slot, 'flow', JSON.stringify(tokens));
    await db.write([{ sql, params: [sealed, hash('sha256', code), row.owner, row.name, row.sealed] }]);
    return { name: row.name, code };
  }

  /** Gives the tokens, once, if this owner began the flow that showed the code. */
  async confirm(owner: string, name: string, code: string): Promise<{ slot: Slot; tokens: string }> {
    const sql =
      'DELETE FROM oauth_flows WHERE owner = ? AND name = ? AND confirmation = ? AND expires_at > ? RETURNING *';
    const params = [owner, name, hash('sha256', code.trim().toLowerCase()), Date.now()];
    const row = (await this.#deps.db.write<FlowRow>([{ sql, params }]))?.[0];
    if (!row) throw notConnected('That code is wrong, has expired, or is of a connection that another user began.');
    const slot = { owner, name, session: row.session, skill: '' };
    return { slot, tokens: this.#store.open({ ...slot, kind: 'flow', sealed: row.sealed }) };
  }

  #provider(name: string): OAuthProvider {
    const { oauth } = ruleOf(this.#deps.settings(), name);
    if (oauth) return oauth;
    const message = `${name} has no provider to connect. An operator can add secrets.names.${name}.oauth to skillyard.yaml.`;
    throw new SkillError('NOT_FOUND', message);
  }
}

function notConnected(why: string, details: { cause?: FlowFailure; name?: string } = {}): SkillError {
  return new SkillError('INVALID_INPUT', `${why} Nothing was connected; start again to get a new link.`, { details });
}
