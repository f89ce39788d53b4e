import type { Settings } from '../../config/settings.js';
import type { Call } from '../../core/call.js';
import { ownerOf } from '../../core/caller.js';
import { SkillError } from '../../core/errors.js';
import type { Skill } from '../../core/skill.js';
import type { Limits } from '../limits/limits.js';
import type { Stage } from '../stage.js';

const OF_CALLER = { subject: 'One caller may make', setting: 'limits.caller_calls_per_minute' };

type Rule = typeof OF_CALLER;

// An async call counts when it is accepted, and not again when it runs.

export function limitSkillRate({ id, version, manifest }: Skill, limits: Limits): Stage {
  const limit = manifest.limits.calls_per_minute;
  if (limit === undefined) return (next) => next;
  const rule = { subject: `"${id}" takes`, setting: 'limits.calls_per_minute' };
  const limiter = limits.limiter('skill');
  return (next) => async (call) => {
    const retryAfterMs = call.mode === 'job' ? 0 : await limiter.count(`${id}@${version}`, limit);
    if (retryAfterMs > 0) throw rateLimited(limit, rule, retryAfterMs);
    return next(call);
  };
}

export function limitCallerRate(settings: () => Settings, limits: Limits): Stage {
  const limiter = limits.limiter('caller');
  async function count({ caller }: Call, limit: number): Promise<void> {
    // An anonymous caller picks its own session, so a new one must not give it a new allowance.
    const retryAfterMs = await limiter.count(caller.anonymous ? caller.id : ownerOf(caller), limit);
    if (retryAfterMs > 0) throw rateLimited(limit, OF_CALLER, retryAfterMs);
  }
  return (next) => (call) => {
    const limit = settings().limits.caller_calls_per_minute;
    // Nested calls do not count against the caller's own limit.
    if (limit === undefined || call.mode === 'job' || call.lineage) return next(call);
    return count(call, limit).then(() => next(call));
  };
}

function rateLimited(limit: number, { subject, setting }: Rule, retryAfterMs: number): SkillError {
  return new SkillError(
    'RATE_LIMITED',
    `${subject} at most ${limit} calls a minute (${setting}). Nothing ran; try again in ${retryAfterMs} ms.`,
    { details: { limit: setting, retry_after_ms: retryAfterMs } },
  );
}
