import type { Settings } from '../../config/settings.js';
import { type Caller, ownerOf } from '../../core/caller.js';
import { SkillError } from '../../core/errors.js';
import type { Skill } from '../../core/skill.js';
import type { Limiter } from '../limits/limiter.js';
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
  return (next) => (call) => {
    const limit = settings().limits.caller_calls_per_minute;
    // Nested calls do not count against the caller's own limit.
    if (limit === undefined || call.mode === 'job' || call.lineage) return next(call);
    return countCaller(limiter, call.caller, limit).then(() => next(call));
  };
}

/** Counts a read of an MCP server's prompt or resource, which is no call, and throws if it is one too many. */
export type CountRead = (caller: Caller, server: { name: string; prefix: string; tools: Skill[] }) => Promise<void>;

export function limitReadRate(settings: () => Settings, limits: Limits): CountRead {
  const [callers, servers] = [limits.limiter('caller'), limits.limiter('skill')];
  return async (caller, { name, prefix, tools }) => {
    const ofCaller = settings().limits.caller_calls_per_minute;
    if (ofCaller !== undefined) await countCaller(callers, caller, ofCaller);
    // A read may do the work of any tool, so the strictest limit holds.
    const limit = Math.min(...tools.map(({ manifest }) => manifest.limits.calls_per_minute ?? Infinity));
    const retryAfterMs = limit === Infinity ? 0 : await servers.count(name, limit);
    const rule = { subject: `The prompts and resources of "${prefix}" take`, setting: 'limits.calls_per_minute' };
    if (retryAfterMs > 0) throw rateLimited(limit, rule, retryAfterMs);
  };
}

async function countCaller(limiter: Limiter, caller: Caller, limit: number): Promise<void> {
  // An anonymous caller picks its own session, so a new one must not give it a new allowance.
  const retryAfterMs = await limiter.count(caller.anonymous ? caller.id : ownerOf(caller), limit);
  if (retryAfterMs > 0) throw rateLimited(limit, OF_CALLER, retryAfterMs);
}

function rateLimited(limit: number, { subject, setting }: Rule, retryAfterMs: number): SkillError {
  return new SkillError(
    'RATE_LIMITED',
    `${subject} at most ${limit} calls a minute (${setting}). Nothing ran; try again in ${retryAfterMs} ms.`,
    { details: { limit: setting, retry_after_ms: retryAfterMs } },
  );
}
