import { decrypt, encrypt } from '../auth/cipher.js';
import type { ProjectKey } from '../auth/project-key.js';
import type { Settings } from '../config/settings.js';
import { nameOf, unassigned } from '../core/caller.js';
import type { Statement } from '../store/database.js';
import type { Database } from '../store/database.js';
import { Unavailable } from './unavailable.js';

/** Whose value it is. What does not narrow it is empty. */
export interface Slot {
  owner: string;
  session: string;
  skill: string;
  name: string;
}

/** `flow` is a connection that is still being made. */
export type Kind = 'value' | 'oauth' | 'flow';

export interface Sealed extends Slot {
  kind: Kind;
  sealed: string;
}

export interface StoredSecret extends Sealed {
  updated_at: number;
  expires_at: number | null;
}

/** True in SQL for one slot. `keyOf` gives its values. */
export const IS_SLOT = 'owner = ? AND session = ? AND skill = ? AND name = ?';
/** Takes the time now as its one value. */
export const IS_LIVE = '(expires_at IS NULL OR expires_at > ?)';

export function keyOf({ owner, session, skill, name }: Slot): string[] {
  return [owner, session, skill, name];
}

interface StoreDeps {
  db: Database;
  key: ProjectKey;
  settings: () => Settings;
}

/** The built-in store. A value is encrypted for its row, so a copy in another row does not open. */
export class Store {
  readonly #deps: StoreDeps;
  #derived: { key: Buffer; id: string } | undefined;

  constructor(deps: StoreDeps) {
    this.#deps = deps;
  }

  /** The values that may serve a call, narrowest first. Among them are those that its id stored for an unknown tenant. */
  candidates({ owner, session, skill }: Omit<Slot, 'name'>, names: readonly string[]): Promise<StoredSecret[]> {
    const { id } = nameOf(owner);
    const sql = `SELECT * FROM secrets WHERE owner IN ('', ?, ?, ?) AND (owner IN ('', ?) OR tenant_unknown = 1) AND session IN ('', ?) AND skill IN ('', ?)
      AND name IN (${names.map(() => '?').join()}) AND ${IS_LIVE} ORDER BY owner = '', owner <> ?, session = '', skill = ''`;
    return this.#deps.db.read(sql, [owner, id, unassigned(id), owner, session, skill, ...names, Date.now(), owner]);
  }

  ownedBy(owner: string): Promise<StoredSecret[]> {
    const sql = `SELECT * FROM secrets WHERE owner = ? AND ${IS_LIVE} ORDER BY name, skill, session`;
    return this.#deps.db.read(sql, [owner, Date.now()]);
  }

  put(slot: Slot, kind: Kind, text: string): Statement[] {
    const now = Date.now();
    const expiresAt = slot.session ? now + this.#deps.settings().secrets.session_ms : null;
    const sql = `INSERT INTO secrets (owner, session, skill, name, kind, sealed, updated_at, expires_at)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (owner, session, skill, name) DO UPDATE SET kind = excluded.kind,
      sealed = excluded.sealed, updated_at = excluded.updated_at, expires_at = excluded.expires_at, refreshing_until = 0,
      tenant_unknown = 0`;
    return [
      { sql: 'DELETE FROM secrets WHERE expires_at <= ?', params: [now] },
      { sql, params: [...keyOf(slot), kind, this.seal(slot, kind, text), now, expiresAt] },
    ];
  }

  /** Undoes the whole write if there is nothing to delete. */
  remove(slot: Slot): Statement {
    return { sql: `DELETE FROM secrets WHERE ${IS_SLOT} RETURNING name`, params: keyOf(slot), required: true };
  }

  seal(slot: Slot, kind: Kind, text: string): string {
    const { key, id } = this.#key();
    return `${id}.${encrypt(key, text, binding(slot, kind)).toString('base64')}`;
  }

  open(row: Sealed): string {
    if (!this.hasKeyOf(row)) {
      const fix = 'Give this process the SKILLYARD_KEY or .skillyard/key of that time, or set the value again.';
      throw new Unavailable('wrong_key', `It was stored under another key than this process has. ${fix}`);
    }
    const { key, id } = this.#key();
    const bytes = Buffer.from(row.sealed.slice(id.length + 1), 'base64');
    // A value from before tenants were recorded is bound to the id alone.
    for (const owner of new Set([row.owner, nameOf(row.owner).id])) {
      try {
        return decrypt(key, bytes, binding({ ...row, owner }, row.kind));
      } catch {}
    }
    throw new Unavailable('damaged', 'Its row in the database was altered. Set the value again.');
  }

  hasKeyOf({ sealed }: Sealed): boolean {
    return sealed.startsWith(`${this.#key().id}.`);
  }

  /** The id tells a wrong key from a damaged row. */
  #key(): { key: Buffer; id: string } {
    const { key } = this.#deps;
    return (this.#derived ??= { key: key.derive('secrets'), id: key.derive('secrets key id').toString('hex', 0, 4) });
  }
}

function binding(slot: Slot, kind: Kind): string {
  return JSON.stringify([...keyOf(slot), kind]);
}
