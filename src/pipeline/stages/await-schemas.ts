import type { SkillResolver } from '../../catalog/skill-resolver.js';
import { unlessCancelled } from '../../sandbox/pool/unless-cancelled.js';
import type { Stage } from '../stage.js';

/** A skill whose schemas are in its code can be called only once they are read. */
export function awaitSchemas(resolver: SkillResolver): Stage {
  return (next) => (call) => {
    const reading = resolver.whenRead(call.skillId);
    return reading ? unlessCancelled(reading, call.cancellation).then(() => next(call)) : next(call);
  };
}
