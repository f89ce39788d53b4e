import type { ErrorCode } from './errors.js';
import { isObject, type Json, type JsonObject } from './json.js';
import type { CallResult, Success } from './result.js';

/**
 * Whose fault a failure is. `setup` is the operator's configuration, and `overload` a lack of capacity here or
 * upstream.
 */
export type Fault = 'caller' | 'skill' | 'setup' | 'overload';

/** How a call ended. The breaker, health, the canary watch, alerts, metrics and the console all use this. */
export type Verdict = 'succeeded' | 'degraded' | Fault;

const FAULTS: readonly Fault[] = ['caller', 'skill', 'setup', 'overload'];
export const VERDICTS: readonly Verdict[] = ['succeeded', 'degraded', ...FAULTS];

const FAULT_BY_CODE: Record<ErrorCode, Fault> = {
  SKILL_NOT_FOUND: 'caller',
  SKILL_UNAVAILABLE: 'skill',
  INVALID_INPUT: 'caller',
  INVALID_OUTPUT: 'skill',
  UNAUTHENTICATED: 'caller',
  FORBIDDEN: 'caller',
  APPROVAL_REQUIRED: 'caller',
  SECRET_MISSING: 'setup',
  SKILL_EXECUTION_FAILED: 'skill',
  NETWORK_DENIED: 'skill',
  TIMEOUT: 'skill',
  PROCESS_OOM: 'skill',
  PROCESS_CRASHED: 'skill',
  CANCELLED: 'caller',
  OUTCOME_UNKNOWN: 'skill',
  CIRCUIT_OPEN: 'skill',
  OVERLOADED: 'overload',
  RATE_LIMITED: 'overload',
  IDEMPOTENCY_CONFLICT: 'caller',
  DEPENDENCY_CYCLE: 'skill',
  DEPTH_EXCEEDED: 'skill',
  TOO_LARGE: 'caller',
  NOT_FOUND: 'caller',
  STORE_UNAVAILABLE: 'overload',
  INTERNAL_ERROR: 'setup',
};

/** The columns of the call log that hold a verdict. Rows from before it had them hold null in the last three. */
export interface VerdictColumns {
  error_code: ErrorCode | null;
  error_message: string | null;
  degraded: string | null;
  verdict: Verdict | null;
  cause_code: ErrorCode | null;
  cause_fault: Fault | null;
}

/** The failure that a fallback answered. */
export interface CoveredFailure {
  code: ErrorCode | undefined;
  message: string | undefined;
  fault: Fault;
}

/** `details.fault` overrides the fault that the error code implies. A skill cannot set it. */
export function faultOf({ code, details = {} }: { code: ErrorCode; details?: JsonObject }): Fault {
  if (details.fault !== undefined) return FAULTS.find((fault) => fault === details.fault) ?? FAULT_BY_CODE[code];
  // Calls that a skill got while it was disabled must not count against it.
  return code === 'SKILL_UNAVAILABLE' && details.cause === 'disabled' ? 'caller' : FAULT_BY_CODE[code];
}

export function verdictOf(result: CallResult): Verdict {
  if (!result.ok) return faultOf(result.error);
  return result.degraded ? 'degraded' : 'succeeded';
}

export function coveredFailureOf({ degraded, fallback_cause }: Success): CoveredFailure | undefined {
  if (fallback_cause) return { ...fallback_cause, fault: faultOf(fallback_cause) };
  if (degraded?.reason !== 'fallback') return undefined;
  // A workflow names the step that a fallback answered, which may be a workflow in turn.
  let note: JsonObject = degraded;
  let step: Json | undefined;
  while (Array.isArray(note.steps) && isObject(note.steps[0])) {
    note = note.steps[0];
    step ??= note.step;
  }
  const code = note.cause as ErrorCode | undefined;
  const named = typeof step === 'string' && typeof note.skill === 'string';
  const message = named
    ? `Step "${step as string}" failed, and its fallback "${note.skill as string}" answered.`
    : undefined;
  return { code, message, fault: code ? FAULT_BY_CODE[code] : 'skill' };
}

export function storedVerdict({ verdict, error_code, error_message, degraded }: VerdictColumns): Verdict {
  if (verdict) return verdict;
  if (error_code === null) return degraded === null ? 'succeeded' : 'degraded';
  const disabled = /^\S+ is switched off/.test(error_message ?? '');
  return faultOf({ code: error_code, details: disabled ? { cause: 'disabled' } : {} });
}

/** How a call counts toward its skill's health. `covered` is the fault that a fallback answered. */
export function standingOf(verdict: Verdict, covered?: Fault): 'succeeded' | 'failed' | undefined {
  const deciding = covered ?? verdict;
  if (deciding === 'succeeded' || deciding === 'degraded') return 'succeeded';
  return deciding === 'skill' || deciding === 'setup' ? 'failed' : undefined;
}

export function storedStanding(row: VerdictColumns): ReturnType<typeof standingOf> {
  return standingOf(storedVerdict(row), row.cause_fault ?? (row.degraded === 'fallback' ? 'skill' : undefined));
}
