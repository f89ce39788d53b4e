import type { SkillResolver } from '../../catalog/skill-resolver.js';
import type { Stage } from '../stage.js';

/** Comes before a replay, so that a caller who has lost a skill has lost its stored results too. */
export function authorise(resolver: SkillResolver): Stage {
  return (next) => (call) => {
    resolver.authorise(call.caller, call.skillId);
    return next(call);
  };
}
