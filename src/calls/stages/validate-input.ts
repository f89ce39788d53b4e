import { LARGE_BYTES, nextTurn } from '../../skill/large-values/turns.js';
import { compileInput } from '../../skill/schema/input.js';
import type { Settings } from '../../skill/settings.js';
import type { Skill } from '../../skill/skill.js';
import type { Stage } from '../stage.js';

export function validateInput(skill: Skill, settings: () => Settings): Stage {
  const prepare = compileInput(skill.manifest.input_schema);
  return (next) => (call) => {
    const { value, json, repairs } = prepare(call.input, settings().limits);
    call.input = value;
    call.inputJson = json;
    call.repairs ??= repairs;
    return json.length > LARGE_BYTES ? nextTurn().then(() => next(call)) : next(call);
  };
}
