import { Attempt } from '../../core/attempt.js';
import { backoff } from '../../core/backoff.js';
import { asSkillError, type SkillError } from '../../core/errors.js';
import type { Log } from '../../core/log.js';
import type { Skill } from '../../core/skill.js';
import { pause } from '../pause.js';
import { isRunFailure } from '../run-failure.js';
import type { Stage } from '../stage.js';

const MAX_DELAY_MS = 60_000;

/** Tries again after a failure of the skill's own. One that may have taken effect is never retryable. */
export function retry({ id, manifest, traits }: Skill, log: Log): Stage {
  const { max_attempts, initial_delay_ms, backoff_factor } = manifest.retry_policy;
  if (max_attempts <= 1 || !traits.retried) return (next) => next;
  const delays = { firstMs: initial_delay_ms, factor: backoff_factor, maxMs: MAX_DELAY_MS, jitter: -0.5 };
  return (next) => async (call) => {
    let earlier: SkillError | undefined;
    for (let attempt = 1; ; attempt++) {
      try {
        return await next(call);
      } catch (thrown) {
        const error = asSkillError(thrown);
        // These two errors claim that nothing ran, which is untrue after an earlier attempt.
        if (earlier && (error.code === 'CIRCUIT_OPEN' || error.code === 'OVERLOADED')) throw earlier;
        if (attempt >= max_attempts || call.attempt.dependencyFailed || !error.retryable || !isRunFailure(error.code))
          throw error;
        earlier = error;
      }
      call.attempt = new Attempt(call.attempt.alone);
      const delayMs = Math.round(backoff(delays, attempt));
      const message = `Attempt ${attempt} failed with ${earlier.code}; trying again in ${delayMs} ms.`;
      log({ level: 'debug', skill: id, call_id: call.id, trace_id: call.traceId, message });
      await pause(delayMs, call.cancellation);
    }
  };
}
