import { type CallQuery, type CallRecord, type CallStatus, callerFields, type Page } from '../core/call-record.js';
import { type Door, nameOf, type Owner, unassigned } from '../core/caller.js';
import { ERROR_CODES, SkillError } from '../core/errors.js';
import { storedVerdict, type VerdictColumns } from '../core/verdict.js';
import type { Database } from '../store/database.js';
import { UNSETTLED } from '../store/migrations/009-insight.js';
import { ownerFilter, readPage } from '../store/read-page.js';

const STATUSES: CallStatus[] = ['queued', 'waiting', 'running', 'done'];
const DEFAULT_PAGE = 50;
const OUTCOME_TESTS: Record<string, string> = {
  succeeded: "status = 'done' AND error_code IS NULL AND degraded IS NULL",
  failed: "status = 'done' AND error_code IS NOT NULL",
  degraded: 'degraded IS NOT NULL',
  unsettled: UNSETTLED,
  settled: 'settled_at IS NOT NULL',
};
/** A workflow that runs for a waiting caller is stored like an async call, but no worker has it. */
const CANCELLABLE = "job IS NOT NULL AND (status <> 'running' OR by_worker = 1)";

const LISTED = `id, trace_id, parent_id, waits_for, skill, version, caller, door, status, started_at, attempts, duration_ms, error_code,
  error_message, degraded, replayed, verdict, cause_code, cause_fault, step, settled_by, settled_at, cancel_requested,
  CASE WHEN ${CANCELLABLE} THEN 1 ELSE 0 END AS cancellable,
  CASE WHEN ${UNSETTLED} THEN idempotency_key END AS idempotency_key`;
/** A page of 1,000 calls holds at most 16 MiB of input. */
const MAX_LISTED_INPUT_BYTES = 16 * 1024;
const INPUT_TO_SETTLE = `CASE WHEN ${UNSETTLED} AND octet_length(input) <= ${MAX_LISTED_INPUT_BYTES} THEN input END AS input`;

interface CallRow extends VerdictColumns {
  id: string;
  trace_id: string;
  parent_id: string | null;
  waits_for: string | null;
  skill: string;
  version: string | null;
  caller: string;
  door: Door;
  status: CallStatus;
  started_at: number;
  attempts: number;
  duration_ms: number | null;
  replayed: number;
  step: string | null;
  settled_by: string | null;
  settled_at: number | null;
  cancellable: number;
  cancel_requested: number;
  idempotency_key: string | null;
  input?: string | null;
  result?: string | null;
}

/** With `owner`, only that one's calls, whatever caller the query names. */
export async function listCalls(db: Database, query: CallQuery, owner?: Owner): Promise<Page<CallRecord>> {
  const { skill, caller, tenant, cursor, limit = DEFAULT_PAGE } = query;
  const outcome = oneOf('outcome', query.outcome, Object.keys(OUTCOME_TESTS));
  const where = {
    ...(outcome && { [OUTCOME_TESTS[outcome] as string]: true as const }),
    'skill = ?': skill,
    ...(owner === undefined ? ownerFilter('caller', caller, tenant) : { 'caller = ?': owner }),
    'status = ?': oneOf('status', query.status, STATUSES),
    'error_code = ?': oneOf('code', query.code, ERROR_CODES),
  };
  return readPage(db, { select: `SELECT ${LISTED}, ${INPUT_TO_SETTLE} FROM calls`, where, limit, cursor }, toRecord);
}

export async function findCall(db: Database, id: string): Promise<CallRecord | undefined> {
  const [row] = await db.read<CallRow>(`SELECT ${LISTED}, input, result FROM calls WHERE id = ?`, [id]);
  return row && toRecord(row);
}

/** The first calls that one call made itself, oldest first. */
export async function callsMadeBy(db: Database, parentId: string, limit: number): Promise<CallRecord[]> {
  const sql = `SELECT ${LISTED} FROM calls WHERE parent_id = ? ORDER BY id LIMIT ?`;
  return (await db.read<CallRow>(sql, [parentId, limit])).map(toRecord);
}

function oneOf(name: string, value: string | undefined, choices: readonly string[]): string | undefined {
  if (value === undefined) return undefined;
  const choice = choices.find((known) => known.toLowerCase() === value.trim().toLowerCase());
  if (choice) return choice;
  throw new SkillError('INVALID_INPUT', `${name} must be one of ${choices.join(', ')}, not ${JSON.stringify(value)}.`);
}

function cancellation(row: CallRow): Pick<CallRecord, 'cancellable' | 'cancel_requested'> {
  if (row.cancellable !== 1) return {};
  return row.cancel_requested === 1 ? { cancel_requested: true } : { cancellable: true };
}

function settlement({ settled_at, error_code }: CallRow, owner: string): NonNullable<CallRecord['settled']> {
  const { id: by, ...tenant } = nameOf(owner);
  return {
    by,
    ...tenant,
    at: new Date(Number(settled_at)).toISOString(),
    outcome: error_code ? 'failed' : 'succeeded',
  };
}

function toRecord(row: CallRow): CallRecord {
  return {
    call_id: row.id,
    trace_id: row.trace_id,
    ...(row.parent_id !== null && { parent_id: row.parent_id }),
    ...(row.step && { step: row.step }),
    skill: row.skill,
    ...(row.version !== null && { version: row.version }),
    ...callerFields(row.caller),
    ...(row.caller === unassigned(nameOf(row.caller).id) && { tenant_unknown: true }),
    door: row.door,
    status: row.status,
    ...(row.status === 'waiting' && row.waits_for && { waits_for: row.waits_for }),
    ...(row.status !== 'done' && cancellation(row)),
    started_at: new Date(row.started_at).toISOString(),
    ...(row.status === 'done' && { ok: row.error_code === null, verdict: storedVerdict(row) }),
    ...(row.cause_code !== null && { cause_code: row.cause_code }),
    ...(row.error_code !== null && { error_code: row.error_code }),
    ...(row.error_message !== null && { error_message: row.error_message }),
    attempts: row.attempts,
    ...(row.duration_ms !== null && { duration_ms: row.duration_ms }),
    ...(row.degraded !== null && { degraded: true }),
    ...(row.replayed === 1 && { replayed: true }),
    ...(row.idempotency_key !== null && { idempotency_key: row.idempotency_key }),
    ...(row.settled_by !== null && { settled: settlement(row, row.settled_by) }),
    ...(row.input && { input: JSON.parse(row.input) }),
    ...(row.status === 'done' && row.result && { result: JSON.parse(row.result) }),
  };
}
