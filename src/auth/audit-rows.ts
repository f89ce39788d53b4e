import type { Settings } from '../config/settings.js';
import type { Page } from '../core/call-record.js';
import { nameOf } from '../core/caller.js';
import { DAY_MS } from '../core/durations.js';
import { firstIdAt } from '../core/ids.js';
import type { JsonObject } from '../core/json.js';
import type { Database, Statement } from '../store/database.js';
import { readPage } from '../store/read-page.js';
import { type AuditQuery, textTest, timeTests } from './audit-query.js';

export interface AuditEntry {
  id: string;
  at: string;
  actor: string;
  tenant?: string;
  door: string;
  /** The id of the API token that the actor came with. */
  token?: string;
  token_label?: string;
  action: string;
  subject: string;
  /** How often the same refusal came within a minute. */
  times: number;
  detail?: JsonObject;
}

export interface AuditRow extends Omit<AuditEntry, 'at' | 'detail' | 'tenant' | 'token' | 'token_label'> {
  at: number;
  token: string | null;
  detail: string | null;
  refusal: 0 | 1;
}

export interface ReadRow extends AuditRow {
  token_label: string | null;
}

const COLUMNS = ['id', 'at', 'actor', 'door', 'token', 'action', 'subject', 'detail', 'refusal', 'times'] as const;
const WRITE = `INSERT INTO audit (${COLUMNS.join(', ')}) VALUES (${COLUMNS.map(() => '?').join(', ')})
  ON CONFLICT (id) DO UPDATE SET times = excluded.times`;

export function writeRows(rows: AuditRow[]): Statement {
  return { sql: WRITE, each: rows.map((row) => COLUMNS.map((column) => row[column])) };
}

export async function readAudit(db: Database, query: AuditQuery): Promise<Page<AuditEntry>> {
  const { cursor, limit = 100 } = query;
  const select = 'SELECT *, (SELECT label FROM tokens WHERE tokens.id = audit.token) AS token_label FROM audit';
  return readPage<ReadRow, AuditEntry>(
    db,
    { select, where: timeTests(query), keep: textTest(query), limit, cursor },
    toEntry,
  );
}

/** Only refusals have a count limit, so that no flood of them can push a change out of the log. */
export async function pruneAudit(db: Database, { retention_days, max_refusals }: Settings['audit']): Promise<void> {
  const excess = 'SELECT id FROM audit WHERE refusal = 1 ORDER BY id DESC LIMIT 1 OFFSET ?';
  await db.write([
    { sql: 'DELETE FROM audit WHERE id < ?', params: [firstIdAt(Date.now() - retention_days * DAY_MS)] },
    { sql: `DELETE FROM audit WHERE refusal = 1 AND id <= (${excess})`, params: [max_refusals] },
  ]);
}

function toEntry({ id, at, actor, door, token, token_label, action, subject, times, detail }: ReadRow): AuditEntry {
  const { id: name, ...tenant } = nameOf(actor);
  const used = { ...(token && { token }), ...(token_label && { token_label }) };
  const entry = { id, at: new Date(at).toISOString(), actor: name, ...tenant, door, ...used, action, subject, times };
  return detail === null ? entry : { ...entry, detail: JSON.parse(detail) as JsonObject };
}
