import { asSkillError, cancelled } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import { writeInSlices } from '../../core/large-values/slices.js';
import { isLarge } from '../../core/large-values/turns.js';
import type { Skill } from '../../core/skill.js';
import type { Secrets } from '../../secrets/secrets.js';
import type { Stage } from '../stage.js';

/** Most outputs hold no secret, and that can be told a slice at a time, without stalling other calls. */
async function staysTheSame(output: Json, mask: (slice: Json) => Json): Promise<boolean> {
  let same = true;
  const write = (slice: unknown): string => {
    same &&= mask(slice as Json) === slice;
    return '';
  };
  await writeInSlices(output, { write, take: () => {} });
  return same;
}

/** Gives an attempt its secrets, and masks them in what it returns or throws. */
export function provideSecrets(skill: Skill, secrets: Secrets): Stage {
  if (skill.manifest.required_secrets.length === 0) return (next) => next;
  return (next) => async (call) => {
    const { granted, mask } = await secrets.forAttempt(skill, call);
    if (call.cancellation.reason) throw cancelled();
    call.attempt.secrets = granted;
    const since = performance.now();
    try {
      const output = await next(call);
      if (isLarge(output) && (await staysTheSame(output, (slice) => mask.json(slice)))) return output;
      const masked = mask.json(output);
      if (masked !== output) call.degraded = { reason: 'secret_masked', ...(call.degraded && { also: call.degraded }) };
      return masked;
    } catch (thrown) {
      const error = asSkillError(thrown);
      const sealing = granted.seal?.explain(error.message, since);
      if (sealing && !error.message.includes(sealing)) error.message += `\n${sealing}`;
      throw mask.error(error);
    } finally {
      call.attempt.secrets = undefined;
    }
  };
}
