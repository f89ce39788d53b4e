import type { ProjectKey } from '../../auth/project-key.js';
import type { Call, Lineage } from '../../core/call.js';
import type { Caller } from '../../core/caller.js';
import { DAY_MS, HOUR_MS } from '../../core/durations.js';
import type { SkillError } from '../../core/errors.js';
import { storedInput } from '../../core/invoker-secrets.js';
import type { Json } from '../../core/json.js';
import type { CallResult, Failure } from '../../core/result.js';
import { MS_PER_PRIORITY_POINT } from '../../core/wait-queue.js';
import { sealInput } from '../../secrets/sealed-input.js';
import type { SqlValue, Statement } from '../../store/database.js';
import { OUTCOME_COLUMNS, outcomeValues } from '../../telemetry/call-log.js';

/** How long a key, and the result of a keyed or async call, is kept. */
const KEEP_MS = 7 * DAY_MS;
/** How long after it ends an orphan's result waits for the resend. */
export const ORPHAN_MS = 60_000;
/** A model learns of an approval from a person, which takes longer. */
const APPROVED_ORPHAN_MS = HOUR_MS;

/** What an async call needs, beyond its row's other columns, to run in any process. */
export interface Job {
  caller: Caller;
  range?: string | undefined;
  priority: number;
  sessionId?: string | undefined;
  lineage?: Lineage | undefined;
  traceparent?: string | undefined;
  readOnly: boolean;
  offered?: readonly string[] | undefined;
  /** The real input, where the row's is masked. */
  sealed?: string | undefined;
}

export function jobColumns(
  key: ProjectKey,
  call: Call,
  range: string | undefined,
  inputJson: string,
): Record<string, SqlValue> {
  const { caller, priority, sessionId, lineage, traceparent, readOnly, offered, invokerSecrets } = call;
  const sealed = invokerSecrets && sealInput(key, call, JSON.parse(inputJson) as Json);
  const job: Job = { caller, priority, sessionId, lineage, traceparent, readOnly, offered, range, sealed };
  return {
    job: JSON.stringify(job),
    job_rank: call.startedAt - priority * MS_PER_PRIORITY_POINT,
    input: storedInput({ invokerSecrets, inputJson }),
  };
}

export const ROW_IDENTITY = 'id, trace_id, skill, version, attempts, started_at';

export interface RowIdentity {
  id: string;
  trace_id: string;
  skill: string;
  version: string | null;
  attempts: number;
  started_at: number;
}

export interface Ending {
  result: CallResult;
  /** Kept in place of `result`. */
  stored?: CallResult | undefined;
  keepResult: boolean;
  keepInput: boolean;
  /** Kept in place of the input that the row has. */
  input?: string | undefined;
  /** Whether a repeat or a resend gets this result. If not, it runs afresh. */
  binding: boolean;
}

/** Ends a call's row, if `condition` still holds for it. */
export function endRow(id: string, ending: Ending, condition: string, values: SqlValue[] = []): Statement {
  const { result, stored = result, keepResult, keepInput, input = null, binding } = ending;
  const now = Date.now();
  return {
    sql: `UPDATE calls SET status = 'done', ${OUTCOME_COLUMNS.map((column) => `${column} = ?`).join(', ')},
      result = coalesce(?, ${ifOrphan('result')}), keep_until = coalesce(?, ${ifOrphan('keep_until')}), orphan_until = ? + CASE WHEN approval_digest IS NULL THEN ${ORPHAN_MS} ELSE ${APPROVED_ORPHAN_MS} END,
      binding = ${binding ? 1 : 0}
      ${binding ? '' : ', idempotency_key = NULL, orphan_digest = NULL'}, input = ${keepInput ? 'coalesce(?, input)' : 'NULL'}
      WHERE id = ? AND ${condition} RETURNING id`,
    params: [
      ...outcomeValues(result),
      keepResult ? JSON.stringify(stored) : null,
      keepResult ? now + KEEP_MS : null,
      now,
      ...(keepInput ? [input] : []),
      id,
      ...values,
    ],
  };
}

/** The node that lost the caller may have stored the result already, for the resend. */
function ifOrphan(column: string): string {
  return `CASE WHEN orphan_digest IS NOT NULL THEN ${column} END`;
}

/** The result of a call that no process is running. */
export function failureOf(row: RowIdentity, error: SkillError): Failure {
  return {
    ok: false,
    error: error.toJSON(),
    skill: row.skill,
    ...(row.version !== null && { version: row.version }),
    call_id: row.id,
    trace_id: row.trace_id,
    attempts: row.attempts,
    duration_ms: Date.now() - row.started_at,
  };
}

/** Sets a waiting row going again. Follow it with a condition. */
export const REQUEUE_WAITING = `UPDATE calls SET status = 'queued', result = NULL, error_code = NULL, error_message = NULL`;
