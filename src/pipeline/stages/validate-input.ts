import type { Settings } from '../../config/settings.js';
import type { Call } from '../../core/call.js';
import { isObject, type JsonObject } from '../../core/json.js';
import { isLarge, nextTurn } from '../../core/large-values/turns.js';
import type { Skill } from '../../core/skill.js';
import { compileInputCheck, copyInTurns, inputJson, inputJsonInTurns } from '../../schema/input.js';
import type { Stage } from '../stage.js';

export function validateInput(skill: Skill, settings: () => Settings): Stage {
  // The author's schema may compute a default, or tell a field that was left out from one that was given.
  const check = compileInputCheck(skill.manifest.input_schema, !skill.fromCode?.parsesInput);
  return (next) => {
    const writeInTurns = async (call: Call, value: JsonObject): ReturnType<typeof next> => {
      call.inputJson = await inputJsonInTurns(value, settings().limits);
      await nextTurn();
      return next(call);
    };
    const validate = (call: Call, input: unknown, mayBeLarge: boolean): ReturnType<typeof next> => {
      const { limits } = settings();
      const { value, repairs } = check(input, limits);
      call.input = value;
      call.repairs ??= repairs;
      if (mayBeLarge && isLarge(value)) return writeInTurns(call, value);
      call.inputJson = inputJson(value, limits);
      return next(call);
    };
    const validateInTurns = async (call: Call, input: object): ReturnType<typeof next> => {
      await nextTurn();
      const copied = await copyInTurns(input, settings().limits);
      await nextTurn();
      return validate(call, copied, true);
    };
    return (call) => {
      const { caller, input } = call;
      // A program may change the value that it passed as soon as its call has started, so that is copied at once.
      if (caller.door === 'library' || !isObject(input)) return validate(call, input, true);
      return isLarge(input) ? validateInTurns(call, input) : validate(call, input, false);
    };
  };
}
