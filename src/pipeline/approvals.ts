import { setTimeout as sleep } from 'node:timers/promises';
import type { Audit } from '../auth/audit.js';
import { isAdmin, mayApprove, requireIdentity } from '../auth/permissions.js';
import type { Catalog } from '../catalog/catalog.js';
import type { Releases } from '../catalog/releases/releases.js';
import type { SkillResolver } from '../catalog/skill-resolver.js';
import type { Settings } from '../config/settings.js';
import { type CallRecord, callerFields, isOwnCall, type PendingApproval } from '../core/call-record.js';
import { type Caller, ownerOf } from '../core/caller.js';
import { SkillError } from '../core/errors.js';
import type { Json, JsonObject } from '../core/json.js';
import type { Skill } from '../core/skill.js';
import type { Database, Statement } from '../store/database.js';
import type { Lease } from '../store/lease.js';
import { findCall } from '../telemetry/call-queries.js';
import { stillHolds } from './approval-scope.js';
import { type Job, REQUEUE_WAITING, ROW_IDENTITY, type RowIdentity } from './journal/rows.js';
import { findUnsettled } from './journal/unsettled.js';
import { waitForCall } from './journal/wait-for-call.js';
import { AWAITS_APPROVAL, denyRow, expireApprovals } from './journal/waiting.js';

const PENDING = `SELECT ${ROW_IDENTITY}, caller, input, job, approval_digest, approval_until FROM calls WHERE ${AWAITS_APPROVAL}`;
const MAX_LISTED = 1000;
/** A list ends once its inputs have reached this length. */
const MAX_LISTED_CHARS = 32 * 1024 * 1024;
const MAX_REASON_CHARS = 500;
/** With the reason, it fits an audit entry's detail. */
const MAX_AUDITED_CHARS = 1000;
/** To tell whether code has changed takes its build, which may install packages. A list does not wait for that. */
const COMPARE_MS = 2000;
const DECIDED_BY = `SELECT id FROM calls WHERE id = ? AND (approved_by = ?
  OR EXISTS (SELECT 1 FROM audit WHERE action = 'call.rejected' AND subject = calls.id AND actor = ?))`;

interface PendingRow extends RowIdentity {
  version: string;
  caller: string;
  input: string;
  job: string;
  approval_digest: string;
  approval_until: number;
}

type SkillVersion = Pick<PendingRow, 'skill' | 'version'>;

interface ApprovalsOptions {
  db: Database;
  lease: Lease;
  settings: () => Settings;
  audit: Audit;
  catalog: Catalog;
  resolver: SkillResolver;
  releases: Releases;
}

/** Where people decide on calls that wait for approval. */
export class Approvals {
  readonly #parts: ApprovalsOptions;
  readonly #runNow: (callId: string) => Promise<void>;

  constructor(parts: ApprovalsOptions, runNow: (callId: string) => Promise<void>) {
    this.#parts = parts;
    this.#runNow = runNow;
  }

  /** Oldest first. Calls that the caller may not decide do not count toward the list's limit. */
  async list(caller: Caller): Promise<PendingApproval[]> {
    requireIdentity(caller, 'list approvals');
    const { db } = this.#parts;
    await expireApprovals(db);
    const sql = `SELECT id, skill, version FROM calls WHERE ${AWAITS_APPROVAL} ORDER BY id`;
    const listed: PendingApproval[] = [];
    const tooLate = sleep(COMPARE_MS, false, { ref: false });
    let chars = 0;
    for (const waiting of await db.read<SkillVersion & { id: string }>(sql)) {
      if (listed.length >= MAX_LISTED || chars >= MAX_LISTED_CHARS) break;
      const row = this.#mayDecide(caller, waiting) && (await this.#read(waiting.id));
      if (!row) continue;
      listed.push(await this.#describe(row, tooLate));
      chars += row.input.length;
    }
    return listed;
  }

  async get(caller: Caller, callId: string): Promise<PendingApproval> {
    return this.#describe(await this.#pending(caller, callId), sleep(COMPARE_MS, false, { ref: false }));
  }

  /** For whoever approved or rejected the call, and may have no other right to look it up. */
  async decided(caller: Caller, callId: string): Promise<CallRecord> {
    requireIdentity(caller, 'look up a call');
    const { db } = this.#parts;
    const owner = ownerOf(caller);
    const [row] = await db.read(DECIDED_BY, [callId, owner, owner]);
    const record = row ? await findCall(db, callId) : undefined;
    if (record) return shownTo(caller, record);
    throw new SkillError('NOT_FOUND', `You have approved or rejected no call ${JSON.stringify(callId.slice(0, 64))}.`);
  }

  async approve(caller: Caller, callId: string): Promise<CallRecord> {
    const row = await this.#pending(caller, callId);
    // The token that made the call may be a model's, so it cannot approve. The operator's terminal uses no token.
    if (!this.#mayDecide(caller, row) || (row.caller === ownerOf(caller) && caller.door !== 'cli')) {
      this.#parts.audit.note({ actor: caller, action: 'approval.refused', subject: callId });
      throw new SkillError(
        'FORBIDDEN',
        'A caller cannot approve its own call. Ask another person, or run "skillyard approve" at a terminal.',
      );
    }
    return this.#grant(caller, row, []);
  }

  /** Its own caller may withdraw a call. */
  async reject(caller: Caller, callId: string, reason?: string): Promise<CallRecord> {
    const row = await this.#pending(caller, callId);
    const because = reason ? `: ${reason.slice(0, MAX_REASON_CHARS)}` : '.';
    const refusal = new SkillError('FORBIDDEN', `Nothing ran, because ${caller.id} rejected this call${because}`, {
      details: { cause: 'rejected' },
    });
    const event = {
      actor: caller,
      action: 'call.rejected',
      subject: callId,
      detail: { ...auditedCall(row), ...(reason && { reason: reason.slice(0, MAX_REASON_CHARS) }) },
    };
    return this.#decide(caller, row, [
      { ...denyRow(row, refusal), required: true },
      this.#parts.audit.statement(event),
    ]);
  }

  async answerElicitation(caller: Caller, callId: string, approved: boolean): Promise<CallRecord> {
    if (!this.#parts.settings().approvals.elicitation) {
      throw new SkillError(
        'FORBIDDEN',
        'Approval in an MCP client is off. The operator can set approvals.elicitation.',
      );
    }
    const row = await this.#pending(caller, callId);
    if (row.caller !== ownerOf(caller)) throw notWaiting(callId);
    // The caller gets the result now, so an identical call after this is a new one.
    const delivered = { sql: 'UPDATE calls SET orphan_digest = NULL WHERE id = ?', params: [callId] };
    if (approved) return this.#grant(caller, row, [delivered]);
    await this.#parts.db.write([delivered]);
    return this.reject(caller, callId);
  }

  #grant(caller: Caller, row: PendingRow, more: Statement[]): Promise<CallRecord> {
    const sql = `${REQUEUE_WAITING}, approved_by = ? WHERE id = ? AND ${AWAITS_APPROVAL} AND approval_until > ? RETURNING id`;
    const event = {
      actor: caller,
      action: 'call.approved',
      subject: row.id,
      detail: auditedCall(row),
    };
    return this.#decide(caller, row, [
      { sql, params: [ownerOf(caller), row.id, Date.now()], required: true },
      this.#parts.audit.statement(event),
      ...more,
    ]);
  }

  async #decide(caller: Caller, { id }: PendingRow, statements: Statement[]): Promise<CallRecord> {
    const { db } = this.#parts;
    if (!(await db.write(statements, { sync: true }))) throw notWaiting(id);
    await this.#runNow(id);
    await waitForCall(this.#parts, id);
    const record = await findCall(db, id);
    if (!record) throw notWaiting(id);
    return shownTo(caller, record);
  }

  async #pending(caller: Caller, callId: string): Promise<PendingRow> {
    requireIdentity(caller, 'decide on a call');
    await expireApprovals(this.#parts.db);
    const row = await this.#read(callId);
    if (row && (row.caller === ownerOf(caller) || this.#mayDecide(caller, row))) return row;
    throw notWaiting(callId);
  }

  async #read(callId: string): Promise<PendingRow | undefined> {
    return (await this.#parts.db.read<PendingRow>(`${PENDING} AND id = ?`, [callId]))[0];
  }

  #mayDecide(caller: Caller, row: SkillVersion): boolean {
    return mayApprove(caller, this.#skillOf(row), this.#parts.settings());
  }

  #skillOf({ skill, version }: SkillVersion): Skill | undefined {
    return this.#parts.catalog.versionsOf(skill).find((entry) => entry.version === version)?.skill;
  }

  async #hasChanged(row: PendingRow): Promise<boolean> {
    const skill = this.#skillOf(row);
    const { caller } = JSON.parse(row.job) as Job;
    return !skill || !(await stillHolds(row.approval_digest, skill, caller, this.#parts));
  }

  async #describe(row: PendingRow, tooLate: Promise<boolean>): Promise<PendingApproval> {
    const changed = await Promise.race([this.#hasChanged(row), tooLate]);
    const unsettled = await findUnsettled(this.#parts.db, row);
    return {
      call_id: row.id,
      skill: row.skill,
      version: row.version,
      description: this.#skillOf(row)?.manifest.description ?? '',
      ...callerFields(row.caller),
      input: JSON.parse(row.input),
      requested_at: new Date(row.started_at).toISOString(),
      expires_at: new Date(row.approval_until).toISOString(),
      ...(unsettled && { same_as_unsettled: unsettled }),
      ...(changed && { changed }),
    };
  }
}

/** What was decided on. The row's input is masked already. */
function auditedCall({ skill, version, caller, input }: PendingRow): JsonObject {
  const shown: JsonObject =
    input.length <= MAX_AUDITED_CHARS
      ? { input: JSON.parse(input) as Json }
      : { input_start: input.slice(0, MAX_AUDITED_CHARS), input_characters: input.length };
  return { skill, version, ...callerFields(caller), ...shown };
}

/** An approver sees how the call ended but not its output, which may hold the caller's private data. */
function shownTo(caller: Caller, record: CallRecord): CallRecord {
  if (isAdmin(caller) || isOwnCall(caller, record)) return record;
  const { result: _result, error_message: _message, idempotency_key: _key, ...outcome } = record;
  return outcome;
}

function notWaiting(callId: string): SkillError {
  const quoted = JSON.stringify(callId.slice(0, 64));
  return new SkillError(
    'NOT_FOUND',
    `No call ${quoted} waits for your approval. It may have been decided, or have expired.`,
  );
}
