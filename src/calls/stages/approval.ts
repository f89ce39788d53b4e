import { hash } from 'node:crypto';
import { type Call, Suspended } from '../../skill/call.js';
import { HOUR_MS } from '../../skill/durations.js';
import { SkillError } from '../../skill/errors.js';
import type { Settings } from '../../skill/settings.js';
import type { Skill } from '../../skill/skill.js';
import type { Journal } from '../journal/journal.js';
import type { Stage } from '../stage.js';

/** Parks a call until a person approves it. The approval holds for that input, and for the skill as it then stood. */
export function approval(skill: Skill, journal: Journal, settings: () => Settings): Stage {
  const { id, manifest } = skill;
  // An approval that was asked for still binds, even if the manifest has stopped asking since.
  if (!manifest.approval_required)
    return (next) => (call) => (call.approved === undefined ? next(call) : Promise.reject(changed(id)));

  async function ask(call: Call): Promise<never> {
    if (call.mode === 'direct' && call.idempotencyKey === undefined) await journal.answerFromOrphan(call);
    const limit = settings().limits.queue;
    if ((await journal.countWaiting(call)) >= Math.max(limit, 1)) {
      const message = `${limit} of your calls to "${id}" wait for approval already (limits.queue). Nothing ran; try again once some are decided.`;
      throw new SkillError('OVERLOADED', message, { details: { limit: 'limits.queue', retry_after_ms: 60_000 } });
    }
    const until = Date.now() + Math.round(settings().approvals.expire_hours * HOUR_MS);
    await journal.makeResumable(call, { started: false, approval: { digest: await digestOf(skill), until } });
    throw new Suspended(
      'APPROVAL_REQUIRED',
      `A person must approve this call to "${id}", with "skillyard approve ${call.id}". It then runs by itself. To get its result, make the same call again once it is approved.`,
      undefined,
      { call_id: call.id, expires_at: new Date(until).toISOString() },
    );
  }

  return (next) => async (call) => {
    if (call.approved === undefined) return ask(call);
    const verify = async (): Promise<void> => {
      if (call.approved !== (await digestOf(skill))) throw changed(id);
    };
    await verify();
    // The code may be edited while the call waits for a process.
    call.beforeBegin = verify;
    return next(call);
  };
}

async function digestOf({ manifest, config, allowedHosts, code }: Skill): Promise<string> {
  const snapshot = manifest.kind === 'code' ? (code.ready ?? (await code.prepare())) : undefined;
  return hash('sha256', JSON.stringify([manifest, config, allowedHosts, snapshot?.sourceDigest]), 'base64url');
}

function changed(id: string): SkillError {
  const message = `"${id}" has changed since this call asked for approval, so the approval does not hold. Nothing ran; make a new call.`;
  return new SkillError('APPROVAL_REQUIRED', message, { details: { cause: 'changed' } });
}
