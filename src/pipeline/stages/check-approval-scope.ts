import type { ApprovalScope, Call } from '../../core/call.js';
import { SkillError } from '../../core/errors.js';
import type { Skill } from '../../core/skill.js';
import { covers } from '../approval-scope.js';
import type { Handler, Stage } from '../stage.js';

/** Below an approved call, a skill runs only as it stood when the approval was asked for. */
export function checkApprovalScope(skill: Skill): Stage {
  async function check(call: Call, scope: ApprovalScope, next: Handler): ReturnType<Handler> {
    const verify = async (): Promise<void> => {
      if (await covers(scope, nameIn(call), skill)) return;
      const message = `"${skill.id}" has changed since approval was asked for the call that invoked it, so it did not run.`;
      throw new SkillError('APPROVAL_REQUIRED', message, { details: { cause: 'changed' } });
    };
    await verify();
    // The code may be edited while the call waits for a process.
    call.beforeBegin = verify;
    return next(call);
  }

  function nameIn({ skill: called, skillId, versionRange }: Call): string {
    if (called !== skill) return called?.manifest.fallback_skill_id ?? skill.id;
    return versionRange === undefined ? skillId : `${skillId}@${versionRange}`;
  }

  return (next) => (call) => {
    const scope = call.lineage?.approval;
    return scope && call.approved === undefined ? check(call, scope, next) : next(call);
  };
}
