import { asSkillError } from '../../skill/errors.js';
import { outcomeUnknown } from '../outcome-unknown.js';
import type { Stage } from '../stage.js';

/** A workflow that cannot be resumed, say because its version is gone, must not be reported as one that never ran. */
export function guardResumption(): Stage {
  return (next) => (call) => {
    if (!call.resumed) return next(call);
    return Promise.resolve(call)
      .then(next)
      .catch((thrown: unknown) => {
        const error = asSkillError(thrown);
        if (call.began || error.retryable || call.cancellation.reason === 'shutdown') throw error;
        call.effectPossible = true;
        throw outcomeUnknown(call.id, error);
      });
  };
}
