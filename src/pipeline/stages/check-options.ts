import { requireIdentity } from '../../auth/permissions.js';
import type { Settings } from '../../config/settings.js';
import type { Lineage } from '../../core/call.js';
import { cancelled, SkillError } from '../../core/errors.js';
import type { Stage } from '../stage.js';

const MAX_NAME_CHARS = 255;

/** Transports pass requests on unchecked, so their types are validated here, once for all of them. */
export function checkOptions(settings: () => Settings): Stage {
  return (next) => (call) => {
    const { priority } = call;
    if (!Number.isInteger(priority) || priority < 0 || priority > 100) {
      const given = typeof priority === 'number' ? priority : `a ${typeof priority}`;
      throw new SkillError('INVALID_INPUT', `priority must be a whole number from 0 to 100, not ${given}.`);
    }
    checkName('An idempotency key', call.idempotencyKey);
    checkName('A session id', call.sessionId);
    if (call.mode === 'queued') requireIdentity(call.caller, 'make an async call');
    if (call.lineage) checkLineage(call.skillId, call.lineage, settings().limits.nesting);
    // A workflow that has begun must still get to undo its steps.
    if (call.cancellation.reason && !call.resumed) throw cancelled();
    return next(call);
  };
}

function checkLineage(id: string, { chain: parents, eventHops }: Lineage, limit: number): void {
  if (parents.length <= limit && eventHops <= limit && !parents.includes(id)) return;
  const chain = [...parents, id];
  const options = { details: { chain } };
  if (parents.includes(id)) {
    throw new SkillError(
      'DEPENDENCY_CYCLE',
      `"${id}" would invoke itself: ${chain.join(' → ')}. Break the cycle.`,
      options,
    );
  }
  const what =
    eventHops > limit ? `${eventHops} events in a row led to "${id}"` : `Calls nest too deeply: ${chain.join(' → ')}`;
  throw new SkillError('DEPTH_EXCEEDED', `${what}. The limit is ${limit} (limits.nesting).`, options);
}

function checkName(what: string, name: unknown): void {
  if (name === undefined) return;
  // SQL text can hold neither a NUL nor half a surrogate pair.
  if (typeof name === 'string' && name.length > 0 && name.length <= MAX_NAME_CHARS && !/[\p{Cc}\p{Cs}]/u.test(name))
    return;
  throw new SkillError('INVALID_INPUT', `${what} must be text of 1 to ${MAX_NAME_CHARS} printable characters.`);
}
