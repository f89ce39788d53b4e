import { MINUTE_MS } from '../../../core/durations.js';
import type { Limits } from '../../../pipeline/limits/limits.js';
import type { ClusterState } from './cluster-state.js';
import { SharedBreaker } from './shared-breaker.js';
import { SharedSemaphore } from './shared-semaphore.js';

/** Limits that count the calls of all nodes together. */
export function sharedLimits(shared: ClusterState): Limits {
  return {
    limiter: (scope) => ({ count: (key, limit) => shared.countCall(`${scope}:${key}`, limit, MINUTE_MS) }),
    semaphore: (skill, limit) => new SharedSemaphore(skill, limit, shared.permits),
    breaker: (skill) => new SharedBreaker(skill, shared),
  };
}
