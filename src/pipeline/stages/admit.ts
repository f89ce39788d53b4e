import type { Settings } from '../../config/settings.js';
import type { Call } from '../../core/call.js';
import type { Skill } from '../../core/skill.js';
import type { Limits } from '../limits/limits.js';
import type { Semaphore } from '../limits/semaphore.js';
import type { Handler, Stage } from '../stage.js';

/**
 * Starts the attempt's clock for waiting, here and in the pool, and holds the skill to `max_concurrent`.
 * `known` outlives edits to a manifest, so that calls from before and after one count together.
 */
export function admit(skill: Skill, known: Map<string, Semaphore>, settings: () => Settings, limits: Limits): Stage {
  const { max_concurrent, queue_timeout_ms } = skill.manifest.limits;
  const name = `${skill.id}@${skill.version}`;
  let semaphore: Semaphore | undefined;
  if (max_concurrent !== undefined) {
    semaphore = known.get(name) ?? limits.semaphore(skill, max_concurrent);
    semaphore.limit = max_concurrent;
    known.set(name, semaphore);
  }
  return (next) => (call) => {
    call.attempt.waitUntil = performance.now() + queue_timeout_ms;
    return semaphore ? withPermit(semaphore, call, next, settings().limits.queue) : next(call);
  };
}

async function withPermit(semaphore: Semaphore, call: Call, next: Handler, capacity: number): ReturnType<Handler> {
  const release = await semaphore.acquire(call, capacity);
  try {
    return await next(call);
  } finally {
    release();
  }
}
