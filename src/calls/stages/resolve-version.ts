import type { Directory } from '../../catalog/releases/directory.js';
import type { Stage } from '../stage.js';

export function resolveVersion(directory: Directory): Stage {
  return (next) => (call) => {
    call.skill = directory.resolve(call.caller, { id: call.skillId, range: call.versionRange }, call.sessionId);
    return next(call);
  };
}
