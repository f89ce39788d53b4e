import type { ErrorCode } from '../core/errors.js';

const RUN_FAILURES: ReadonlySet<ErrorCode> = new Set([
  'SKILL_EXECUTION_FAILED',
  'NETWORK_DENIED',
  'INVALID_OUTPUT',
  'TIMEOUT',
  'PROCESS_OOM',
  'PROCESS_CRASHED',
  'OUTCOME_UNKNOWN',
]);

/** The skill ran and failed, as against being refused or not starting. Whose fault that was is for `faultOf` to say. */
export function isRunFailure(code: ErrorCode): boolean {
  return RUN_FAILURES.has(code);
}
