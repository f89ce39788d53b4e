import { asSkillError, type ErrorCode, SkillError } from '../../core/errors.js';
import type { Skill } from '../../core/skill.js';
import { outcomeUnknown } from '../outcome-unknown.js';
import type { Stage } from '../stage.js';

const CUT_SHORT: ReadonlySet<ErrorCode> = new Set(['TIMEOUT', 'PROCESS_OOM', 'PROCESS_CRASHED', 'CANCELLED']);
const HINT =
  ' If this skill changes nothing outside, "side_effect: false" in its skill.yaml allows retries and a fallback.';

/** Rewords a failure that may have taken effect, so that the caller does not retry it. */
export function judgeEffects(skill: Skill): Stage {
  // A workflow knows which of its steps took effect, and says so itself.
  if (!skill.manifest.side_effect || skill.traits.resumable) return (next) => next;
  // For other kinds than code it is derived, not assumed.
  const hint = skill.traits.sandboxed && !skill.stated.includes('side_effect') ? HINT : '';
  return (next) => async (call) => {
    try {
      return await next(call);
    } catch (thrown) {
      const error = asSkillError(thrown);
      if (!call.attempt.effectPossible) throw error;
      if (error.details.connection === 'lost') {
        const details = { ...error.details, effect: 'possible' };
        throw outcomeUnknown(call.id, new SkillError(error.code, error.message, { details, cause: error }), hint);
      }
      throw CUT_SHORT.has(error.code) ? outcomeUnknown(call.id, error, hint) : mayHaveTakenEffect(error, hint);
    }
  };
}

export function mayHaveTakenEffect(error: SkillError, hint = ''): SkillError {
  const stop = /[.!?]\)?$/.test(error.message) ? '' : '.';
  const message = `${error.message}${stop} The call may have taken effect: check before you repeat it.${hint}`;
  return new SkillError(error.code, message, {
    retryable: false,
    details: { ...error.details, effect: 'possible' },
    cause: error,
  });
}
