import type { Settings } from '../../config/settings.js';
import type { Call } from '../../core/call.js';
import type { JsonObject } from '../../core/json.js';
import { isLarge, nextTurn } from '../../core/large-values/turns.js';
import type { Skill } from '../../core/skill.js';
import { compileInputCheck, inputJson } from '../../schema/input.js';
import type { Stage } from '../stage.js';

export function validateInput(skill: Skill, settings: () => Settings): Stage {
  const check = compileInputCheck(skill.manifest.input_schema);
  return (next) => {
    const inTurns = async (call: Call, value: JsonObject): ReturnType<typeof next> => {
      await nextTurn();
      call.inputJson = inputJson(value, settings().limits);
      await nextTurn();
      return next(call);
    };
    return (call) => {
      const { limits } = settings();
      const { value, repairs } = check(call.input, limits);
      call.input = value;
      call.repairs ??= repairs;
      if (isLarge(value)) return inTurns(call, value);
      call.inputJson = inputJson(value, limits);
      return next(call);
    };
  };
}
