import { SkillError } from '../core/errors.js';

export function outcomeUnknown(callId: string, cause: SkillError, hint = ''): SkillError {
  return new SkillError(
    'OUTCOME_UNKNOWN',
    `The call was cut short after it began, so it may have taken effect. Do not repeat it: a person should find out, then run "skillyard calls settle ${callId}". The cause was ${cause.code}: ${cause.message}${hint}`,
    { details: { ...cause.details, cause: cause.code }, cause },
  );
}
