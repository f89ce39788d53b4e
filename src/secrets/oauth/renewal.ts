import { setTimeout as sleep } from 'node:timers/promises';
import type { Settings } from '../../config/settings.js';
import type { OAuthProvider } from '../../config/settings/sections/secrets.js';
import { describeOwner } from '../../core/caller.js';
import { messageOf } from '../../core/errors.js';
import type { Log } from '../../core/log.js';
import type { Database } from '../../store/database.js';
import { TIMEOUT_MS } from '../request.js';
import { IS_SLOT, keyOf, type Sealed, type Store } from '../store.js';
import { Unavailable } from '../unavailable.js';
import { ruleOf } from '../value.js';
import { GrantRefused, requestTokens, type Tokens, withClientSecret } from './provider.js';

const CLAIM_MS = 2 * TIMEOUT_MS;
const POLL_MS = 50;
const RETRY_UNSTATED_MS = 60_000;

interface RenewalDeps {
  db: Database;
  log: Log;
  settings: () => Settings;
}

/** Keeps connected accounts' tokens fresh. Many providers end a connection whose refresh token is used twice. */
export class Renewal {
  readonly #deps: RenewalDeps;
  readonly #store: Store;
  readonly #running = new Map<string, Promise<Tokens>>();

  constructor(deps: RenewalDeps, store: Store) {
    this.#deps = deps;
    this.#store = store;
  }

  async accessToken(row: Sealed): Promise<string> {
    let tokens = this.#open(row);
    const { oauth } = ruleOf(this.#deps.settings(), row.name);
    if (oauth && tokens.refresh && Date.now() >= (tokens.renewAt ?? 0)) {
      const renewing =
        this.#running.get(row.sealed) ?? this.#renew(row, oauth).finally(() => this.#running.delete(row.sealed));
      this.#running.set(row.sealed, renewing);
      tokens = await renewing;
    }
    if (Date.now() < (tokens.expiresAt ?? Infinity)) return tokens.access;
    if (!oauth || !tokens.refresh) throw disconnected(row);
    throw new Unavailable('source_failed', "Its provider did not renew your token. Skillyard's log says why.");
  }

  /** Whether only connecting again can give a token. */
  hasEnded(row: Sealed): boolean {
    try {
      const { refresh, expiresAt = Infinity } = this.#open(row);
      return Date.now() >= expiresAt && !(refresh && ruleOf(this.#deps.settings(), row.name).oauth);
    } catch (error) {
      if (error instanceof Unavailable) return true;
      throw error;
    }
  }

  /** A token that the provider has replaced must reach the database. */
  async settle(): Promise<void> {
    await Promise.allSettled(this.#running.values());
  }

  async #renew(row: Sealed, provider: OAuthProvider): Promise<Tokens> {
    const { db } = this.#deps;
    const claim = `UPDATE secrets SET refreshing_until = ? WHERE ${IS_SLOT} AND sealed = ? AND refreshing_until < ?
      RETURNING name`;
    for (;;) {
      const params = [Date.now() + CLAIM_MS, ...keyOf(row), row.sealed, Date.now()];
      if (await db.write([{ sql: claim, params, required: true }])) return this.#refresh(row, provider);
      const [current] = await db.read<Sealed>(`SELECT * FROM secrets WHERE ${IS_SLOT}`, keyOf(row));
      if (!current) throw disconnected(row);
      if (current.sealed !== row.sealed) return this.#open(current);
      await sleep(POLL_MS);
    }
  }

  /** Encrypts the row again even after a failure: the change tells waiting processes that this attempt is over. */
  async #refresh(row: Sealed, provider: OAuthProvider): Promise<Tokens> {
    const { db, log } = this.#deps;
    const old = this.#open(row);
    const grant = { grant_type: 'refresh_token', refresh_token: old.refresh as string };
    const tokens = await withClientSecret(provider, this.#store)
      .then((client) => requestTokens(client, grant))
      .catch((error: unknown) => {
        log({
          level: 'warn',
          message: `Cannot renew ${row.name} for ${describeOwner(row.owner)}: ${messageOf(error)}`,
        });
        if (error instanceof GrantRefused) return { ...old, refresh: undefined, expiresAt: old.expiresAt ?? 0 };
        // A token of unstated lifetime may still be good, so not every call should wait for a failing provider.
        return old.expiresAt === undefined ? { ...old, renewAt: Date.now() + RETRY_UNSTATED_MS } : old;
      });
    const sql = `UPDATE secrets SET sealed = ?, refreshing_until = 0 WHERE ${IS_SLOT} AND sealed = ?`;
    const params = [this.#store.seal(row, 'oauth', JSON.stringify(tokens)), ...keyOf(row), row.sealed];
    await db.write([{ sql, params }], { sync: true });
    return tokens;
  }

  /** The user may have set a plain value meanwhile. */
  #open(row: Sealed): Tokens {
    const text = this.#store.open(row);
    return row.kind === 'oauth' ? (JSON.parse(text) as Tokens) : { access: text };
  }
}

function disconnected({ name }: Sealed): Unavailable {
  return new Unavailable(
    'disconnected',
    `Your connection has ended. Connect again: POST /v1/me/secrets/${name}/connect`,
  );
}
