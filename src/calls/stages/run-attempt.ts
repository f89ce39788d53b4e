import { isSkillFault } from '../../skill/blame.js';
import type { Runner } from '../../skill/call.js';
import { asSkillError } from '../../skill/errors.js';
import { compileOutput } from '../../skill/schema/output.js';
import type { Settings } from '../../skill/settings.js';
import type { Skill } from '../../skill/skill.js';
import type { Handler } from '../stage.js';

/** The end of the path: one attempt, and the check of its output. */
export function runAttempt(skill: Skill, runner: Runner, settings: () => Settings): Handler {
  const checkOutput = compileOutput(skill.manifest.output_schema);
  return async (call) => {
    call.attempts++;
    try {
      const output = await runner.run(skill, call);
      checkOutput(output, settings().limits);
      return output;
    } catch (thrown) {
      const error = asSkillError(thrown);
      if (!call.began && !isSkillFault(error.code)) call.attempts--;
      throw error;
    }
  };
}
