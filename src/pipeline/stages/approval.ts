import { isRevoked } from '../../auth/tokens.js';
import type { Catalog } from '../../catalog/catalog.js';
import type { Releases } from '../../catalog/releases/releases.js';
import type { SkillResolver } from '../../catalog/skill-resolver.js';
import type { Settings } from '../../config/settings.js';
import { type Call, Suspended } from '../../core/call.js';
import { repeatWarning } from '../../core/call-record.js';
import { ownerOf } from '../../core/caller.js';
import { HOUR_MS } from '../../core/durations.js';
import { SkillError } from '../../core/errors.js';
import { storedInput } from '../../core/invoker-secrets.js';
import type { Skill } from '../../core/skill.js';
import type { Database } from '../../store/database.js';
import { findChanged, holdsWithoutScope, parseScope, scopeOf } from '../approval-scope.js';
import type { Journal } from '../journal/journal.js';
import { findUnsettled } from '../journal/unsettled.js';
import { tokenRevoked } from '../revoked-calls.js';
import type { Stage } from '../stage.js';

/** Parks a call until a person approves it. The approval holds for that input, and for all that the call may run as it then stood. */
export function approval(
  skill: Skill,
  parts: { db: Database; settings: () => Settings; catalog: Catalog; resolver: SkillResolver; releases: Releases } & {
    journal: Journal;
  },
): Stage {
  const { journal, settings } = parts;
  const { id, manifest } = skill;
  // An approval that was asked for still binds, even if the manifest has stopped asking since.
  if (!manifest.approval_required)
    return (next) => (call) => (call.approved === undefined ? next(call) : Promise.reject(changed(id)));

  async function ask(call: Call): Promise<never> {
    if (call.mode === 'direct' && call.idempotencyKey === undefined) await journal.orphans.answer(call);
    const limit = settings().limits.queue;
    if ((await journal.countWaiting(call)) >= Math.max(limit, 1)) {
      const message = `${limit} of your calls to "${id}" wait for approval already (limits.queue). Nothing ran; try again once some are decided.`;
      throw new SkillError('OVERLOADED', message, { details: { limit: 'limits.queue', retry_after_ms: 60_000 } });
    }
    const until = Date.now() + Math.round(settings().approvals.expire_hours * HOUR_MS);
    const digest = JSON.stringify(await scopeOf(skill, call.caller, parts));
    const unsettled = await findUnsettled(parts.db, {
      caller: ownerOf(call.caller),
      skill: id,
      input: storedInput(call),
    });
    const mark = unsettled === undefined ? undefined : { same_as_unsettled: unsettled };
    await journal.makeResumable(call, { started: false, approval: { digest, until } });
    throw new Suspended(
      'APPROVAL_REQUIRED',
      `A person must approve this call to "${id}", with "skillyard approve ${call.id}". It then runs by itself. To get its result, make the same call again once it is approved.${mark ? ` ${repeatWarning(mark)}` : ''}`,
      undefined,
      { call_id: call.id, expires_at: new Date(until).toISOString(), ...mark },
    );
  }

  return (next) => async (call) => {
    const { approved, caller } = call;
    // An accepted async call may come this far only after the revocation, or be stored just as that is made.
    if (await isRevoked(parts.db, caller)) throw tokenRevoked();
    if (approved === undefined) return ask(call);
    const scope = parseScope(approved);
    const verify = async (): Promise<void> => {
      if (!scope && !(await holdsWithoutScope(approved, skill))) throw askedBeforeUpgrade(id);
      const other = scope && (await findChanged(scope, skill, caller, parts));
      if (other) throw changed(id, other.id !== id);
    };
    await verify();
    // The code may be edited while the call waits for a process.
    call.beforeBegin = verify;
    return next(call);
  };
}

function changed(id: string, dependency = false): SkillError {
  // The caller may have no right to know of a fallback, so it is not named.
  const what = dependency ? `A skill that "${id}" uses` : `"${id}"`;
  const message = `${what} has changed since this call asked for approval, so the approval does not hold. Nothing ran; make a new call.`;
  return new SkillError('APPROVAL_REQUIRED', message, { details: { cause: 'changed' } });
}

function askedBeforeUpgrade(id: string): SkillError {
  const message = `This call asked for approval before Skillyard was upgraded, and "${id}" or a skill that it uses may have changed since. Nothing ran; make a new call.`;
  return new SkillError('APPROVAL_REQUIRED', message, { details: { cause: 'changed' } });
}
