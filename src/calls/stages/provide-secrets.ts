import type { Secrets } from '../../access/secrets/secrets.js';
import { cancelled, asSkillError } from '../../skill/errors.js';
import type { Skill } from '../../skill/skill.js';
import type { Stage } from '../stage.js';

/** Gives an attempt its secrets, and masks them in what it returns or throws. */
export function provideSecrets(skill: Skill, secrets: Secrets): Stage {
  if (skill.manifest.required_secrets.length === 0) return (next) => next;
  return (next) => async (call) => {
    const { granted, mask } = await secrets.forAttempt(skill, call);
    if (call.cancellation.reason) throw cancelled();
    call.secrets = granted;
    try {
      const output = await next(call);
      const masked = mask.json(output);
      if (masked !== output) call.degraded = { reason: 'secret_masked' };
      return masked;
    } catch (thrown) {
      throw mask.error(asSkillError(thrown));
    } finally {
      call.secrets = undefined;
    }
  };
}
