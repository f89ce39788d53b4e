import type { Door } from './caller.js';
import type { ErrorCode } from './errors.js';
import type { Json } from './json.js';
import type { CallResult } from './result.js';

export type CallStatus = 'queued' | 'waiting' | 'running' | 'done';

/** One row of the call log. */
export interface CallRecord {
  call_id: string;
  trace_id: string;
  /** The call that invoked this one. */
  parent_id?: string;
  skill: string;
  version?: string;
  caller: string;
  door: Door;
  status: CallStatus;
  /** The call, of unknown outcome or not yet approved, that holds this one up. */
  waits_for?: string;
  /** It has not ended, and can be cancelled by its id. */
  cancellable?: true;
  /** ISO 8601. */
  started_at: string;
  ok?: boolean;
  error_code?: ErrorCode;
  error_message?: string;
  attempts: number;
  duration_ms?: number;
  degraded?: true;
  replayed?: true;
  /** Kept for async and keyed calls, and for all under `call_log.payloads`. Lists leave it out. */
  result?: CallResult;
  /** Kept under `call_log.payloads`. Lists leave it out. */
  input?: Json;
}

export interface CallQuery {
  skill?: string | undefined;
  caller?: string | undefined;
  status?: string | undefined;
  code?: string | undefined;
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
  input: Json;
  /** ISO 8601. */
  requested_at: string;
  expires_at: string;
}
