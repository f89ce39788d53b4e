import type { Releases } from '../../catalog/releases/releases.js';
import { asSkillError, SkillError } from '../../core/errors.js';
import { outcomeUnknown } from '../outcome-unknown.js';
import type { Stage } from '../stage.js';

/**
 * A run whose workflow is broken or switched off goes back to the queue until that is mended. One that can never be
 * resumed, say because its workflow is gone, must not be reported as one that never ran.
 */
export function guardResumption(releases: Releases): Stage {
  return (next) => (call) => {
    if (!call.resumed) return next(call);
    return Promise.resolve(call)
      .then(next)
      .catch((thrown: unknown) => {
        const error = asSkillError(thrown);
        if (call.attempt.began || error.retryable || call.cancellation.reason === 'shutdown') throw error;
        // A broken manifest has no tags or group, so roles may hide it.
        if (error.details.cause === 'disabled' || releases.get(call.skillId)?.current.broken)
          throw new SkillError('SKILL_UNAVAILABLE', error.message, { retryable: true });
        return call.attempt.end({ ok: false, error: outcomeUnknown(call.id, error), effectPossible: true });
      });
  };
}
