import { SharedProcessLost } from '../../core/call.js';
import type { Skill } from '../../core/skill.js';
import type { Stage } from '../stage.js';

/**
 * When a shared process dies, nothing trustworthy says which call killed it. So each call runs again in a process of
 * its own, at no cost to its attempts or to the breaker, and only the guilty one fails again.
 */
export function rerunBystanders({ manifest }: Skill): Stage {
  if (manifest.side_effect || manifest.limits.calls_per_process === 1) return (next) => next;
  return (next) => async (call) => {
    try {
      return await next(call);
    } catch (error) {
      if (!(error instanceof SharedProcessLost) || call.cancellation.reason) throw error;
      call.attempt.alone = true;
      call.attempt.restart(manifest.limits.queue_timeout_ms);
      call.attempts--;
      return next(call);
    }
  };
}
