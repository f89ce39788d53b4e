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

/** The skill ran and failed, as opposed to being refused or failing to start. `faultOf` says whose fault it was. */
export function isRunFailure(code: ErrorCode): boolean {
  return RUN_FAILURES.has(code);
}
