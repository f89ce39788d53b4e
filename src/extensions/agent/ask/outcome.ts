import type { Progress } from '../../../core/call.js';
import type { ErrorBody } from '../../../core/errors.js';
import type { JsonObject } from '../../../core/json.js';
import type { CallResult } from '../../../core/result.js';

/** A skill, and its input after repair and with defaults filled in. */
export interface PlannedCall {
  skill: string;
  input: JsonObject;
}

export interface AskedCall extends PlannedCall {
  /** Absent in a dry run. */
  result?: CallResult;
}

export const ASK_STATUSES = [
  'answered',
  'planned',
  'pending',
  'declined',
  'no_skills',
  'step_limit',
  'failed',
] as const;

export interface AskResult {
  status: (typeof ASK_STATUSES)[number];
  /** The model's final message, when it has answered. */
  answer?: string;
  /** What ran, in order; in a dry run, what would. */
  calls: AskedCall[];
  /** The side effect that was not allowed, and the calls that the model wrote after it. */
  pending: PlannedCall[];
  /** How many times the model was asked. */
  steps: number;
  /** Why it failed, after some calls had run. */
  error?: ErrorBody;
}

export type AskEvent =
  | { type: 'shortlist'; skills: string[] }
  | { type: 'step'; step: number }
  | ({ type: 'call' } & PlannedCall)
  | { type: 'progress'; skill: string; progress: Progress }
  | { type: 'result'; skill: string; result: CallResult }
  /** A call that did not run, and went back to the model. */
  | { type: 'refused'; skill: string; error: ErrorBody };
