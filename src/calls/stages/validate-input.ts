import type { Call } from '../../skill/call.js';
import type { JsonObject } from '../../skill/json.js';
import { isLarge, nextTurn } from '../../skill/large-values/turns.js';
import { compileInputCheck, inputJson } from '../../skill/schema/input.js';
import type { Settings } from '../../skill/settings.js';
import type { Skill } from '../../skill/skill.js';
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
