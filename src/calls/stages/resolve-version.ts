import type { Directory } from '../../catalog/releases/directory.js';
import { SkillError } from '../../skill/errors.js';
import type { Stage } from '../stage.js';

export function resolveVersion(directory: Directory): Stage {
  return (next) => (call) => {
    call.skill = directory.resolve(call.caller, { id: call.skillId, range: call.versionRange }, call.sessionId);
    if (call.readOnly && directory.hasEffects(call.skill)) {
      const message = `"${call.skillId}" may have side effects, and this call was made as one without. Nothing ran.`;
      throw new SkillError('FORBIDDEN', message, { details: { cause: 'side_effect' } });
    }
    return next(call);
  };
}
