import type { SkillResolver } from '../../catalog/skill-resolver.js';
import { SkillError } from '../../core/errors.js';
import type { Stage } from '../stage.js';

export function resolveVersion(resolver: SkillResolver): Stage {
  return (next) => (call) => {
    const { caller, skillId: id, versionRange, resumed } = call;
    // A run keeps the steps that it began with, so any workflow of its id can carry it on.
    const gone = resumed && !resolver.find(caller, `${id}@${versionRange}`);
    // A stored call comes here at each delivery, and must fall on the same side of a rollout every time.
    call.skill = resolver.resolve(caller, { id, range: gone ? undefined : versionRange }, call.sessionId ?? call.id);
    if (resumed && !call.skill.traits.resumable)
      throw new SkillError('SKILL_UNAVAILABLE', `"${id}" is no longer a workflow.`);
    if (call.readOnly && resolver.hasEffects(call.skill)) {
      const message = `"${call.skillId}" may have side effects, and this call was made as one without. Nothing ran.`;
      throw new SkillError('FORBIDDEN', message, { details: { cause: 'side_effect' } });
    }
    return next(call);
  };
}
