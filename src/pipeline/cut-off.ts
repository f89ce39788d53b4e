import type { Call } from '../core/call.js';
import { SkillError } from '../core/errors.js';

/** A call whose workflow or invoker timed out is not reported as cancelled: it hung, or it never got its turn. */
export function timeoutIfCutOff({ cancellation, attempt: { began }, skillId }: Call, error: SkillError): SkillError {
  if (error.code !== 'CANCELLED' || cancellation.reason !== 'timeout') return error;
  const message = `"${skillId}" had not ${began ? 'finished' : 'begun'} when the call that waited for it ran out of time (timeout_ms).`;
  const details = began ? error.details : { ...error.details, fault: 'overload' };
  return new SkillError('TIMEOUT', message, { retryable: false, details, noEffect: error.noEffect, cause: error });
}
