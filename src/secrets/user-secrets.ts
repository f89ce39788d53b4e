import { requireIdentity } from '../auth/permissions.js';
import { type Caller, nameOf, ownerOf } from '../core/caller.js';
import { SkillError } from '../core/errors.js';
import { nearest } from '../core/nearest.js';
import type { Skill } from '../core/skill.js';
import type { Statement } from '../store/database.js';
import type { OpenSecretsDeps } from './lookup.js';
import { type Account, accountsOf } from './oauth/accounts.js';
import { Flows } from './oauth/flows.js';
import type { Tokens } from './oauth/provider.js';
import type { Kind, Slot } from './store.js';
import { checkName } from './value.js';

const MAX_SESSION_VALUES = 1000;
const SESSION_ID = /^[^\p{Cc}\p{Cs}]{1,255}$/u;

export interface OwnSecret {
  name: string;
  session_id?: string;
  source: 'store' | 'oauth';
  updated_at: string;
  expires_at?: string;
  /** A connection that must be made again. */
  ended?: true;
}

/** What a caller does with values of its own. Nothing here gives a value back. */
export class UserSecrets {
  readonly #deps: OpenSecretsDeps;
  readonly #flows: Flows;

  constructor(deps: OpenSecretsDeps) {
    this.#deps = deps;
    this.#flows = new Flows(deps, deps.store);
  }

  async list(caller: Caller): Promise<OwnSecret[]> {
    const { store, renewal } = this.#deps;
    return (await store.ownedBy(keeperOf(caller))).map((row) => ({
      name: row.name,
      ...(row.session && { session_id: row.session }),
      source: row.kind === 'oauth' ? 'oauth' : 'store',
      updated_at: new Date(row.updated_at).toISOString(),
      ...(row.expires_at !== null && { expires_at: new Date(row.expires_at).toISOString() }),
      ...(row.kind === 'oauth' && renewal.hasEnded(row) && { ended: true }),
    }));
  }

  /** The OAuth accounts that the caller's skills ask for, connected or not. */
  async accounts(caller: Caller): Promise<Account[]> {
    return accountsOf(this.#deps, keeperOf(caller), this.#askersFor(caller));
  }

  async set(caller: Caller, name: string, value: unknown, sessionId?: string): Promise<void> {
    const slot = await this.#slotToFill(caller, name, sessionId);
    await this.#put(caller, slot, 'value', this.#deps.rules.accept(name, value));
  }

  async delete(caller: Caller, name: string, sessionId?: string): Promise<void> {
    const { db, store } = this.#deps;
    const slot = slotOf(caller, name, sessionId);
    if (await db.write([store.remove(slot), this.#audited(caller, 'deleted', slot)], { sync: true })) return;
    throw new SkillError('NOT_FOUND', `You have no such value of ${name}. GET /v1/me/secrets lists yours.`);
  }

  /** Gives the provider's page to open in a browser. */
  async connect(caller: Caller, name: string, sessionId?: string): Promise<{ url: string; expires_at: string }> {
    return this.#flows.start(await this.#slotToFill(caller, name, sessionId));
  }

  callback(query: Parameters<Flows['receive']>[0]): ReturnType<Flows['receive']> {
    return this.#flows.receive(query);
  }

  async confirm(caller: Caller, name: string, code: string): Promise<void> {
    const { slot, tokens } = await this.#flows.confirm(keeperOf(caller), name, code);
    await this.#put(caller, slot, 'oauth', tokens);
  }

  /** Keeps an account that the caller has connected at the terminal. */
  async keep(caller: Caller, name: string, tokens: Tokens): Promise<void> {
    await this.#put(caller, slotOf(caller, name, undefined), 'oauth', JSON.stringify(tokens));
  }

  /**
   * The admin's own value, or else the project's stored one, for an import that must sign in to list a server's tools.
   * No transport offers this.
   */
  async forImport(caller: Caller, name: string): Promise<string | undefined> {
    const { audit, store, renewal } = this.#deps;
    audit.requireAdmin(caller, 'use a secret in an import');
    const [row] = await store.candidates(slotOf(caller, name, undefined), [name]);
    return row?.kind === 'oauth' ? renewal.accessToken(row).catch(() => undefined) : row && store.open(row);
  }

  /** The versions that the caller may call, and that declare a secret. */
  #askersFor(caller: Caller): Skill[] {
    const { catalog, resolver } = this.#deps;
    return catalog
      .entries()
      .flatMap(({ id, version, skill }) =>
        skill?.manifest.required_secrets.length && resolver.find(caller, `${id}@${version}`) ? skill : [],
      );
  }

  async #slotToFill(caller: Caller, name: string, sessionId: string | undefined): Promise<Slot> {
    const { db } = this.#deps;
    const slot = slotOf(caller, name, sessionId);
    const wanted = new Set(this.#askersFor(caller).flatMap(({ manifest }) => manifest.required_secrets));
    if (!wanted.has(name)) {
      const [near] = nearest(name, wanted);
      const hint = near ? `Did you mean ${near}?` : 'Letter case counts.';
      throw new SkillError('NOT_FOUND', `No skill that you may call has ${name} among its required_secrets. ${hint}`);
    }
    const sql = `SELECT COUNT(*) AS others FROM secrets WHERE owner = ? AND expires_at > ? AND NOT (name = ? AND session = ?)`;
    const [row] = await db.read<{ others: number }>(sql, [slot.owner, Date.now(), name, slot.session]);
    if (!slot.session || (row?.others ?? 0) < MAX_SESSION_VALUES) return slot;
    throw new SkillError(
      'TOO_LARGE',
      `You have ${MAX_SESSION_VALUES} values for sessions, which is the limit. Delete some.`,
    );
  }

  async #put(caller: Caller, slot: Slot, kind: Kind, text: string): Promise<void> {
    const { db, store } = this.#deps;
    const audited = this.#audited(caller, kind === 'oauth' ? 'connected' : 'set', slot);
    await db.write([...store.put(slot, kind, text), audited], { sync: true });
  }

  #audited(actor: Caller, verb: string, { owner, name, session }: Slot): Statement {
    const detail = { user: nameOf(owner).id, ...(session && { session_id: session }) };
    return this.#deps.audit.statement({ actor, action: `secret.${verb}`, subject: name, detail });
  }
}

function keeperOf(caller: Caller): string {
  requireIdentity(caller, 'keep secrets of your own');
  // An empty owner is the project.
  if (caller.unrestricted || !caller.id)
    throw new SkillError('FORBIDDEN', 'This caller may only list and call skills.');
  return ownerOf(caller);
}

function slotOf(caller: Caller, name: string, sessionId: string | undefined): Slot {
  const owner = keeperOf(caller);
  checkName(name);
  if (sessionId !== undefined && !SESSION_ID.test(sessionId)) {
    throw new SkillError('INVALID_INPUT', 'A session id must be text of 1 to 255 printable characters.');
  }
  return { owner, session: sessionId ?? '', skill: '', name };
}
