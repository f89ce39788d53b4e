import type { ErrorCode } from './errors.js';

const SKILL_FAULTS: ReadonlySet<ErrorCode> = new Set([
  'SKILL_EXECUTION_FAILED',
  'NETWORK_DENIED',
  'INVALID_OUTPUT',
  'TIMEOUT',
  'PROCESS_OOM',
  'PROCESS_CRASHED',
  'OUTCOME_UNKNOWN',
]);

/** The skill's code ran and failed. */
export function isSkillFault(code: ErrorCode): boolean {
  return SKILL_FAULTS.has(code);
}

/** The skill let a sound call down, whether or not its code ran. A caller's mistake is never this. */
export function isSkillFailure(code: ErrorCode): boolean {
  return isSkillFault(code) || code === 'SKILL_UNAVAILABLE' || code === 'CIRCUIT_OPEN';
}
