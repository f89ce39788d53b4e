import type { AuditEvent } from '../../auth/audit.js';
import { type Door, nameOf } from '../../core/caller.js';
import type { JsonObject } from '../../core/json.js';
import { SKILLS } from '../../core/layout.js';
import type { Manifest } from '../../core/manifest.js';
import { kindOf } from '../../kinds/kinds.js';
import type { SqlValue, Statement } from '../../store/database.js';
import type { Approval, Status, Submission } from './submission.js';

export const OPEN: Status[] = ['checking', 'in_review'];

export interface SummaryRow {
  id: string;
  status: Status;
  skill: string;
  version: string;
  kind: Manifest['kind'];
  description: string;
  purpose: string;
  skill_owner: string;
  latency_goal_ms: number;
  digest: string;
  signer: string | null;
  submitter: string;
  door: Door;
  submitted_at: number;
  decided_by: string | null;
  decided_at: number | null;
  reason: string | null;
  /** A `StoredApproval`, as JSON. */
  approval: string | null;
}

/** The last four are JSON. */
export interface Row extends SummaryRow {
  starts: number;
  manifest: string;
  files: string;
  report: string | null;
  /** How it differed from the current version when it was decided. */
  comparison: string | null;
}

export interface StoredApproval extends Approval {
  door: Door;
}

/** Leaves out the columns that may be large. */
export const SUMMARIES = `SELECT id, status, skill, version, kind, description, purpose, skill_owner, latency_goal_ms,
  digest, signer, submitter, door, submitted_at, decided_by, decided_at, reason, approval FROM submissions`;

/** No id starts with "@", so no skill's own folder is in the way. */
export function folderOf({ skill, version, kind }: SummaryRow): string {
  const folder = `${SKILLS}/@market/${skill}@${version}`;
  // The folder of a SKILL.md must have its name.
  return kindOf({ kind }).traits.manualOnly ? `${folder}/${skill}` : folder;
}

export function summaryOf(row: SummaryRow): Submission {
  const { id, status, skill, version, kind, description, purpose, digest, signer, decided_by, reason } = row;
  const { id: submitter, tenant } = nameOf(row.submitter);
  const canary = row.approval && (JSON.parse(row.approval) as StoredApproval).canary_percent;
  return {
    id,
    status,
    skill,
    version,
    kind,
    description,
    purpose,
    owner: row.skill_owner,
    latency_goal_ms: Number(row.latency_goal_ms),
    digest,
    ...(signer && { signer }),
    submitter,
    ...(tenant && { tenant }),
    submitted_at: timeOf(row.submitted_at),
    ...(decided_by && { decided_by, decided_at: timeOf(row.decided_at) }),
    ...(reason && { reason }),
    ...(canary && { canary_percent: canary }),
  };
}

/** Undoes the whole write unless the submission has one of the statuses `from`, and `guard` holds. */
export function move(
  id: string,
  from: Status[],
  values: { status: Status } & Record<string, SqlValue>,
  guard: { sql: string; params: SqlValue[] } = { sql: '1 = 1', params: [] },
): Statement {
  const columns = Object.keys(values).map((column) => `${column} = ?`);
  return {
    sql: `UPDATE submissions SET ${columns.join(', ')}
      WHERE id = ? AND status IN (${from.map(() => '?').join()}) AND ${guard.sql} RETURNING id`,
    params: [...Object.values(values), id, ...from, ...guard.params],
    required: true,
  };
}

export function eventOf(
  row: Pick<Row, 'id' | 'skill' | 'version' | 'digest'>,
  verb: string,
  actor: AuditEvent['actor'],
  detail: JsonObject = {},
): AuditEvent {
  const subject = `${row.skill}@${row.version}`;
  return { actor, action: `market.${verb}`, subject, detail: { submission: row.id, digest: row.digest, ...detail } };
}

export function timeOf(ms: number | null): string {
  return new Date(Number(ms)).toISOString();
}
