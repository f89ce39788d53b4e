import type { Settings } from '../../config/settings.js';
import { ownerOf } from '../../core/caller.js';
import { SkillError } from '../../core/errors.js';
import type { Skill } from '../../core/skill.js';
import type { SharedState } from '../../store/shared-state.js';
import type { Stage } from '../stage.js';

const MINUTE_MS = 60_000;
const OF_CALLER = { subject: 'One caller may make', setting: 'limits.caller_calls_per_minute' };

type Rule = typeof OF_CALLER;

// An async call counts when it is accepted, and not again when it runs.

export function limitSkillRate({ id, version, manifest }: Skill, shared?: SharedState): Stage {
  const limit = manifest.limits.calls_per_minute;
  if (limit === undefined) return (next) => next;
  const rule = { subject: `"${id}" takes`, setting: 'limits.calls_per_minute' };
  const minute = new LastMinute();
  return (next) => (call) => {
    if (call.mode === 'job') return next(call);
    if (shared) return countTogether(shared, `skill:${id}@${version}`, limit, rule).then(() => next(call));
    minute.count(limit, rule);
    return next(call);
  };
}

export function limitCallerRate(settings: () => Settings, shared?: SharedState): Stage {
  let minutes = new Map<string, LastMinute>();
  let older = new Map<string, LastMinute>();
  let rotatedAt = performance.now();
  return (next) => (call) => {
    const limit = settings().limits.caller_calls_per_minute;
    // What a call invokes is not the caller's own doing.
    if (limit === undefined || call.mode === 'job' || call.lineage) return next(call);
    // An anonymous caller picks its own session, so a new one must not give it a new allowance.
    const id = call.caller.anonymous ? call.caller.id : ownerOf(call.caller);
    if (shared) return countTogether(shared, `caller:${id}`, limit, OF_CALLER).then(() => next(call));
    // Two generations, so that callers who have gone quiet are forgotten.
    if (performance.now() - rotatedAt > MINUTE_MS)
      [older, minutes, rotatedAt] = [minutes, new Map(), performance.now()];
    const minute = minutes.get(id) ?? older.get(id) ?? new LastMinute();
    minutes.set(id, minute);
    minute.count(limit, OF_CALLER);
    return next(call);
  };
}

/** The times of the calls in the last minute. Unlike a token bucket, it never lets more than the limit through. */
class LastMinute {
  #times: number[] = [];
  #first = 0;

  count(limit: number, rule: Rule): void {
    const now = performance.now();
    while ((this.#times[this.#first] ?? now) <= now - MINUTE_MS) this.#first++;
    if (this.#first * 2 > this.#times.length) [this.#times, this.#first] = [this.#times.slice(this.#first), 0];
    if (this.#times.length - this.#first < limit) {
      this.#times.push(now);
      return;
    }
    throw rateLimited(limit, rule, Math.ceil((this.#times.at(-limit) ?? now) + MINUTE_MS - now));
  }
}

async function countTogether(shared: SharedState, name: string, limit: number, rule: Rule): Promise<void> {
  const retryAfterMs = await shared.countCall(name, limit, MINUTE_MS);
  if (retryAfterMs > 0) throw rateLimited(limit, rule, retryAfterMs);
}

function rateLimited(limit: number, { subject, setting }: Rule, retryAfterMs: number): SkillError {
  return new SkillError(
    'RATE_LIMITED',
    `${subject} at most ${limit} calls a minute (${setting}). Nothing ran; try again in ${retryAfterMs} ms.`,
    { details: { limit: setting, retry_after_ms: retryAfterMs } },
  );
}
