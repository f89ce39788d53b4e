import { type Caller, type Door, nameOf } from './caller.js';
import type { ErrorCode } from './errors.js';
import type { Json, JsonObject } from './json.js';
import type { CallResult } from './result.js';
import type { Verdict } from './verdict.js';

export type CallStatus = 'queued' | 'waiting' | 'running' | 'done';

/** One row of the call log. */
export interface CallRecord {
  call_id: string;
  trace_id: string;
  /** The call that invoked this one. */
  parent_id?: string;
  /** The workflow step that made it, or its number among a script's calls. */
  step?: string;
  skill: string;
  version?: string;
  caller: string;
  tenant?: string;
  /** It predates recorded tenants, and its caller's id is used in several tenants. Only admins see it. */
  tenant_unknown?: true;
  door: Door;
  status: CallStatus;
  /** The call, of unknown outcome or not yet approved, that holds this one up. */
  waits_for?: string;
  /** It has not ended, and can be cancelled by its id. */
  cancellable?: true;
  /** It was cancelled, and has yet to end. */
  cancel_requested?: true;
  /** ISO 8601. */
  started_at: string;
  ok?: boolean;
  verdict?: Verdict;
  error_code?: ErrorCode;
  /** The code of the failure that a fallback answered. `error_message` is then that failure's. */
  cause_code?: ErrorCode;
  error_message?: string;
  attempts: number;
  duration_ms?: number;
  degraded?: true;
  replayed?: true;
  /** Kept for async and keyed calls, and for all under `call_log.payloads`. Lists leave it out. */
  result?: CallResult;
  /** Kept under `call_log.payloads`, and while the outcome is unknown. Lists have it only in that case, if it is short. */
  input?: Json;
  /** Shown while the outcome is unknown. */
  idempotency_key?: string;
  /** What the output of a settlement must fit. An admin gets it with one call, while the outcome is unknown. */
  output_schema?: JsonObject;
  /** Its outcome was unknown, and is what a person recorded. */
  settled?: { by: string; tenant?: string; at: string; outcome: Settlement['outcome'] };
}

export interface CallQuery {
  skill?: string | undefined;
  /** A caller's id. It matches in every tenant unless `tenant` names one. */
  caller?: string | undefined;
  tenant?: string | undefined;
  status?: string | undefined;
  code?: string | undefined;
  outcome?: string | undefined;
  limit?: number | undefined;
  cursor?: string | undefined;
}

export interface Page<Item> {
  items: Item[];
  next_cursor?: string;
}

/** What a person found out about a call of unknown outcome. */
export type Settlement = { outcome: 'succeeded'; output?: Json } | { outcome: 'failed' };

export interface RecentCaller {
  caller: string;
  tenant?: string;
  calls: number;
  last_call_at: string;
}

/** A call that waits for a person, with exactly what would run. */
export interface PendingApproval {
  call_id: string;
  skill: string;
  version: string;
  description: string;
  caller: string;
  tenant?: string;
  input: Json;
  /** ISO 8601. */
  requested_at: string;
  expires_at: string;
  /** An earlier call by this caller, with the same input, that may have taken effect and is not settled. */
  same_as_unsettled?: string;
  /** The skill, or one that it uses, has changed since the call asked. While that is so, approving it runs nothing. */
  changed?: true;
}

export const CHANGED_WARNING =
  'This skill, or one that it uses, has changed since the call asked for approval, so approving it would run nothing.';

/** Whether a call with this ending waits for a person to record whether it took effect. */
export function needsSettling(result: CallResult): boolean {
  return !result.ok && result.error.code === 'OUTCOME_UNKNOWN' && !result.replayed;
}

/** For whoever decides on a call that may repeat an effect. Empty for any other. */
export function repeatWarning({ same_as_unsettled: id }: Pick<PendingApproval, 'same_as_unsettled'>): string {
  return id ? `An identical call, ${id}, may already have taken effect, and nobody has settled it.` : '';
}

/** Sessions are ignored here, because anonymous callers cannot look up calls. */
export function isOwnCall(caller: Caller, record: CallRecord): boolean {
  return record.caller === caller.id && (record.tenant ?? '') === (caller.tenant ?? '') && !record.tenant_unknown;
}

/** The fields that show an owner in a record. */
export function callerFields(owner: string): { caller: string; tenant?: string } {
  const { id, ...tenant } = nameOf(owner);
  return { caller: id, ...tenant };
}
