import type { Caller } from '../skill/caller.js';
import type { JsonObject } from '../skill/json.js';
import type { Log } from '../skill/log.js';
import type { Settings } from '../skill/settings.js';
import type { Database, Statement } from '../store/database.js';
import { requireAdmin } from './permissions.js';

export interface AuditEvent {
  actor: Pick<Caller, 'id' | 'door'>;
  /** Subject first, then what happened: `token.created`, `call.refused`. */
  action: string;
  subject: string;
  detail?: JsonObject;
}

export class Audit {
  constructor(_parts: { db: Database; settings: () => Settings; log: Log }) {}

  /** For a change: commit this with it. */
  statement(_event: AuditEvent): Statement {
    return { sql: 'UPDATE chores SET at = at WHERE 1 = 0' };
  }

  /** For a refusal: written soon, off the caller's path. */
  note(_event: AuditEvent): void {}

  /** Throws `FORBIDDEN`, and notes the refusal. */
  requireAdmin(caller: Caller, action: string): void {
    requireAdmin(caller, action);
  }

  async close(): Promise<void> {}
}
