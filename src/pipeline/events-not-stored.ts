import type { Call } from '../core/call.js';
import { SkillError } from '../core/errors.js';

/** The answer of a call that succeeded, while its events are not on disk. To say "ok" would promise their delivery. */
export function eventsNotStored({ journal: { hasRow, effect }, idempotencyKey, skill, lineage }: Call): SkillError {
  const fault = "The call ran, but the database could not store its events. Check the database's free disk space.";
  if (!hasRow && !effect) return new SkillError('STORE_UNAVAILABLE', `${fault} None was published; try again.`);
  const keyed = idempotencyKey !== undefined;
  const advice = keyed ? 'Repeat the call with the same key to get its result.' : 'Do not repeat the call.';
  return new SkillError('STORE_UNAVAILABLE', `${fault} This process keeps trying for as long as it runs. ${advice}`, {
    retryable: keyed,
    details: {
      ...((effect || skill?.manifest.side_effect) && { effect: 'possible' }),
      // The step's workflow must wait for the result, not undo what went before.
      ...(keyed && lineage?.step !== undefined && { resumes: true }),
    },
  });
}
