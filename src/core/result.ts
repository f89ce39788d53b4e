import type { ErrorBody } from './errors.js';
import type { Json, JsonObject } from './json.js';

/** One change that was made to the input before the skill saw it. */
export interface Repair {
  /** Where, as `filter.tags[0]`. */
  path: string;
  message: string;
}

export type Degraded = JsonObject & { reason: string };

interface ResultBase {
  skill: string;
  call_id: string;
  trace_id: string;
  attempts: number;
  duration_ms: number;
  repairs?: Repair[];
  replayed?: true;
}

export interface Success extends ResultBase {
  ok: true;
  output: Json;
  version: string;
  degraded?: Degraded;
  /** The failure that a fallback answered. */
  fallback_cause?: ErrorBody;
}

export interface Failure extends ResultBase {
  ok: false;
  error: ErrorBody;
  version?: string;
}

export type CallResult = Success | Failure;
