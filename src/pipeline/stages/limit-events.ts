import type { Skill } from '../../core/skill.js';
import type { Outbox } from '../../jobs/events/outbox.js';
import type { Stage } from '../stage.js';

/** Once a call has succeeded its events cannot be refused, so a full outbox refuses the call. */
export function limitEvents({ manifest }: Skill, outbox: Outbox): Stage {
  if (manifest.emits.length === 0) return (next) => next;
  return (next) => (call) => outbox.reserve(call).then(() => next(call));
}
