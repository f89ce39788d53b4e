import type { Skill } from '../../core/skill.js';
import { type Breaker, LocalBreaker } from '../breaker/breaker.js';
import { type Limiter, LocalLimiter } from './limiter.js';
import { LocalSemaphore, type Semaphore } from './semaphore.js';

/** Creates rate limiters, semaphores and breakers. They count the calls of one process, or of a whole cluster. */
export interface Limits {
  limiter(scope: 'skill' | 'caller'): Limiter;
  semaphore(skill: Skill, limit: number): Semaphore;
  breaker(skill: Skill): Breaker;
}

export function localLimits(): Limits {
  // A caller has one allowance, whatever it asks for.
  const callers = new LocalLimiter();
  return {
    limiter: (scope) => (scope === 'caller' ? callers : new LocalLimiter()),
    semaphore: ({ id }, limit) => new LocalSemaphore(id, limit),
    breaker: (skill) => new LocalBreaker(skill),
  };
}
