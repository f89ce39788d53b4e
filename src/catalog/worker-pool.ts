import type { Skill } from '../core/skill.js';

/** In a cluster, the pool of the skills that name none. */
export const DEFAULT_POOL = 'default';

export function poolOf(skill: Skill | undefined): string {
  return skill?.manifest.pool ?? DEFAULT_POOL;
}
