import { type ErrorBody, type ErrorCode, SkillError } from '../core/errors.js';
import type { Failure } from '../core/result.js';
import { type Fault, faultOf } from '../core/verdict.js';

/** These codes also hold for the outer call. Others would blame the outer caller, or claim that nothing ran. */
const PASSED_ON: ReadonlySet<ErrorCode> = new Set([
  'DEPENDENCY_CYCLE',
  'DEPTH_EXCEEDED',
  'OUTCOME_UNKNOWN',
  'APPROVAL_REQUIRED',
  'FORBIDDEN',
  'SECRET_MISSING',
]);

/** The error of a skill that failed because a call that it invoked did. It keeps the fault of the inner failure. */
export function dependencyFailure({ skill, call_id, error }: Failure): SkillError {
  const dependency = { skill, call_id, code: error.code };
  const fault = faultPassedOn(error);
  if (PASSED_ON.has(error.code)) {
    const { waiting: _, ...details } = error.details;
    return new SkillError(error.code, error.message, { details: { ...details, dependency, fault } });
  }
  return new SkillError(
    'SKILL_EXECUTION_FAILED',
    `Its call to "${skill}" failed with ${error.code}: ${error.message}`,
    {
      retryable: error.retryable,
      details: { dependency, fault },
    },
  );
}

/** The outer caller did not choose to call a skill that is missing or switched off. */
function faultPassedOn(error: ErrorBody): Fault {
  return error.code === 'SKILL_NOT_FOUND' || error.details.cause === 'disabled' ? 'setup' : faultOf(error);
}
