import type { Settings } from '../../config/settings.js';
import { failedOutcome, type Outcome, type Runner } from '../../core/attempt.js';
import { asSkillError } from '../../core/errors.js';
import { isLarge, nextTurn } from '../../core/large-values/turns.js';
import type { Skill } from '../../core/skill.js';
import { compileOutput } from '../../schema/output.js';
import { isRunFailure } from '../run-failure.js';
import type { Handler } from '../stage.js';
import { mayHaveTakenEffect } from './judge-effects.js';

/** The end of the path: one attempt, and the check of its output. */
export function runAttempt(skill: Skill, runner: Runner, settings: () => Settings): Handler {
  const checkOutput = compileOutput(skill.traits.looseOutput ? undefined : skill.manifest.output_schema);
  return async (call) => {
    const { attempt } = call;
    let outcome: Outcome;
    call.attempts++;
    try {
      outcome = await runner.run(skill, call);
    } catch (thrown) {
      outcome = failedOutcome(skill, attempt, thrown);
    }
    if (!outcome.ok && !attempt.began && !isRunFailure(outcome.error.code)) call.attempts--;
    if (!outcome.ok) attempt.outputRoom?.();
    const output = attempt.end(outcome);
    try {
      // The runner of a resumed workflow has put back the skill as it was when the run began.
      const check = call.resumed ? compileOutput(call.skill?.manifest.output_schema) : checkOutput;
      attempt.largeOutput = isLarge(output);
      if (attempt.largeOutput) await nextTurn();
      check(output, settings().limits);
      if (attempt.largeOutput) await nextTurn();
      return output;
    } catch (thrown) {
      attempt.outputRoom?.();
      throw attempt.effectPossible && skill.traits.resumable ? mayHaveTakenEffect(asSkillError(thrown)) : thrown;
    }
  };
}
