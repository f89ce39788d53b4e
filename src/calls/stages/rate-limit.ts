import { SkillError } from '../../skill/errors.js';
import type { Settings } from '../../skill/settings.js';
import type { Skill } from '../../skill/skill.js';
import type { SharedState } from '../../store/shared-state.js';
import type { Stage } from '../stage.js';

const MINUTE_MS = 60_000;

// An async call counts when it is accepted, and not again when it runs.

export function limitSkillRate({ id, manifest }: Skill, _shared?: SharedState): Stage {
  const limit = manifest.limits.calls_per_minute;
  if (limit === undefined) return (next) => next;
  const minute = new LastMinute();
  return (next) => (call) => {
    if (call.mode !== 'job') minute.count(limit, `"${id}" takes`, 'limits.calls_per_minute');
    return next(call);
  };
}

export function limitCallerRate(settings: () => Settings, _shared?: SharedState): Stage {
  let minutes = new Map<string, LastMinute>();
  let older = new Map<string, LastMinute>();
  let rotatedAt = performance.now();
  return (next) => (call) => {
    const limit = settings().limits.caller_calls_per_minute;
    // What a call invokes is not the caller's own doing.
    if (limit === undefined || call.mode === 'job' || call.lineage) return next(call);
    // Two generations, so that callers who have gone quiet are forgotten.
    if (performance.now() - rotatedAt > MINUTE_MS)
      [older, minutes, rotatedAt] = [minutes, new Map(), performance.now()];
    const { id } = call.caller;
    const minute = minutes.get(id) ?? older.get(id) ?? new LastMinute();
    minutes.set(id, minute);
    minute.count(limit, 'One caller may make', 'limits.caller_calls_per_minute');
    return next(call);
  };
}

/** The times of the calls in the last minute. Unlike a token bucket, it never lets more than the limit through. */
class LastMinute {
  #times: number[] = [];
  #first = 0;

  count(limit: number, subject: string, setting: string): void {
    const now = performance.now();
    while ((this.#times[this.#first] ?? now) <= now - MINUTE_MS) this.#first++;
    if (this.#first * 2 > this.#times.length) [this.#times, this.#first] = [this.#times.slice(this.#first), 0];
    if (this.#times.length - this.#first < limit) {
      this.#times.push(now);
      return;
    }
    const retryAfterMs = Math.ceil((this.#times.at(-limit) ?? now) + MINUTE_MS - now);
    throw new SkillError(
      'RATE_LIMITED',
      `${subject} at most ${limit} calls a minute (${setting}). Nothing ran; try again in ${retryAfterMs} ms.`,
      { details: { limit: setting, retry_after_ms: retryAfterMs } },
    );
  }
}
