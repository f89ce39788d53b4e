import type { Skill } from '../../core/skill.js';
import type { EventOutbox } from '../job-hooks.js';
import type { Stage } from '../stage.js';

/** Once a call has succeeded its events cannot be refused, so a full outbox refuses the call. */
export function limitEvents({ manifest }: Skill, outbox: EventOutbox): Stage {
  if (manifest.emits.length === 0) return (next) => next;
  return (next) => (call) => outbox.reserve(call).then(() => next(call));
}
