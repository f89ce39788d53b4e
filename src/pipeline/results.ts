import type { Call } from '../core/call.js';
import type { SkillError } from '../core/errors.js';
import type { Json } from '../core/json.js';
import type { Failure, Success } from '../core/result.js';

export function success(call: Call, output: Json, durationMs: number): Success {
  const result: Success = {
    ok: true,
    output,
    skill: call.skillId,
    version: call.skill?.version ?? '',
    call_id: call.id,
    trace_id: call.traceId,
    attempts: call.attempts,
    duration_ms: durationMs,
  };
  if (call.repairs) result.repairs = call.repairs;
  if (call.degraded) result.degraded = call.degraded;
  if (call.fallbackCause) result.fallback_cause = call.fallbackCause;
  return result;
}

export function failure(call: Call, error: SkillError, durationMs: number): Failure {
  return {
    ok: false,
    error: error.toJSON(),
    skill: call.skillId,
    ...(call.skill && { version: call.skill.version }),
    call_id: call.id,
    trace_id: call.traceId,
    attempts: call.attempts,
    duration_ms: durationMs,
    ...(call.repairs && { repairs: call.repairs }),
  };
}
