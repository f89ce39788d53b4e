import type { Settings } from '../../config/settings.js';
import type { Runner } from '../../core/call.js';
import { asSkillError } from '../../core/errors.js';
import { isLarge, nextTurn } from '../../core/large-values/turns.js';
import type { Skill } from '../../core/skill.js';
import { compileOutput } from '../../schema/output.js';
import { isRunFailure } from '../run-failure.js';
import type { Handler } from '../stage.js';
import { mayHaveTakenEffect } from './judge-effects.js';

/** The end of the path: one attempt, and the check of its output. */
export function runAttempt(skill: Skill, runner: Runner, settings: () => Settings): Handler {
  const { output_schema, kind, side_effect } = skill.manifest;
  const checkOutput = compileOutput(output_schema);
  return async (call) => {
    let ran = false;
    call.attempts++;
    call.events = undefined;
    try {
      const output = await runner.run(skill, call);
      ran = true;
      // The runner of a resumed workflow has put back the skill as it was when the run began.
      const check = call.resumed ? compileOutput(call.skill?.manifest.output_schema) : checkOutput;
      const large = isLarge(output);
      if (large) await nextTurn();
      check(output, settings().limits);
      if (large) await nextTurn();
      return output;
    } catch (thrown) {
      const error = asSkillError(thrown);
      if (!call.began && !isRunFailure(error.code)) call.attempts--;
      if (!(ran && (side_effect || call.resumed) && kind === 'steps')) throw error;
      call.effectPossible = true;
      throw mayHaveTakenEffect(error);
    }
  };
}
