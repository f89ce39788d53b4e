import type { Settings } from '../config/settings.js';
import type { Page } from '../core/call-record.js';
import { nameOf } from '../core/caller.js';
import { DAY_MS } from '../core/durations.js';
import { firstIdAt } from '../core/ids.js';
import type { JsonObject } from '../core/json.js';
import type { Database, Statement } from '../store/database.js';
import { ownerFilter, readPage } from '../store/read-page.js';

export interface AuditEntry {
  id: string;
  at: string;
  actor: string;
  tenant?: string;
  door: string;
  action: string;
  subject: string;
  /** How often the same refusal came within a minute. */
  times: number;
  detail?: JsonObject;
}

export interface AuditQuery {
  actor?: string | undefined;
  tenant?: string | undefined;
  /** One action, or the part before its dot. */
  action?: string | undefined;
  subject?: string | undefined;
  limit?: number | undefined;
  cursor?: string | undefined;
}

export interface AuditRow extends Omit<AuditEntry, 'at' | 'detail' | 'tenant'> {
  at: number;
  detail: string | null;
  refusal: 0 | 1;
}

const COLUMNS = ['id', 'at', 'actor', 'door', 'action', 'subject', 'detail', 'refusal', 'times'] as const;
const WRITE = `INSERT INTO audit (${COLUMNS.join(', ')}) VALUES (${COLUMNS.map(() => '?').join(', ')})
  ON CONFLICT (id) DO UPDATE SET times = excluded.times`;

export function writeRows(rows: AuditRow[]): Statement {
  return { sql: WRITE, each: rows.map((row) => COLUMNS.map((column) => row[column])) };
}

export async function readAudit(db: Database, query: AuditQuery): Promise<Page<AuditEntry>> {
  const { actor, subject, cursor, limit = 100 } = query;
  const action = query.action?.trim().toLowerCase();
  const where = {
    ...ownerFilter('actor', actor || undefined, query.tenant),
    'subject = ?': subject || undefined,
    ...(action && { [`substr(action || '.', 1, ${action.length + 1}) = ?`]: `${action}.` }),
  };
  return readPage(db, { select: 'SELECT * FROM audit', where, limit, cursor }, toEntry);
}

/** Only refusals have a count limit, so that no flood of them can push a change out of the log. */
export async function pruneAudit(db: Database, { retention_days, max_refusals }: Settings['audit']): Promise<void> {
  const excess = 'SELECT id FROM audit WHERE refusal = 1 ORDER BY id DESC LIMIT 1 OFFSET ?';
  await db.write([
    { sql: 'DELETE FROM audit WHERE id < ?', params: [firstIdAt(Date.now() - retention_days * DAY_MS)] },
    { sql: `DELETE FROM audit WHERE refusal = 1 AND id <= (${excess})`, params: [max_refusals] },
  ]);
}

function toEntry({ id, at, actor, door, action, subject, times, detail }: AuditRow): AuditEntry {
  const { id: name, ...tenant } = nameOf(actor);
  const entry = { id, at: new Date(at).toISOString(), actor: name, ...tenant, door, action, subject, times };
  return detail === null ? entry : { ...entry, detail: JSON.parse(detail) as JsonObject };
}
