import { SkillError } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import { asRefusal } from '../../schema/faults.js';
import { Validator } from '../../schema/validator.js';
import { hasDecimalText, numericPlaces, withNumbers } from './numeric-text.js';
import type { Rule, RuleTable } from './rule-table.js';

/** The function that it gives returns a copy of the output, or throws `INVALID_INPUT`. */
export function compileRules({ match, table, default: otherwise }: RuleTable): (input: Json) => Json {
  const validator = new Validator(true);
  const fallback = otherwise === undefined ? [] : [otherwise];
  const places = new Map(table.map(({ when }) => [when, numericPlaces(when)]));
  const allPlaces = [...new Map([...places.values()].flat().map((path) => [JSON.stringify(path), path])).values()];

  function outputsFor(input: Json): Json[] {
    // An amount often comes as text, and must not slip past every bound to the default.
    const mixed = allPlaces.some((place) => hasDecimalText(input, place));
    const holds = ({ when }: Rule): boolean =>
      validator.test(when)(mixed ? withNumbers(input, places.get(when) ?? []) : input);
    try {
      return (match === 'all' ? table.filter(holds) : [table.find(holds) ?? []].flat()).map(({ output }) => output);
    } catch (error) {
      throw asRefusal('input', error);
    } finally {
      validator.forget();
    }
  }

  return (input) => {
    const matched = outputsFor(input);
    const outputs = matched.length > 0 ? matched : fallback;
    if (match === 'all') return structuredClone(outputs);
    if (outputs[0] !== undefined) return structuredClone(outputs[0]);
    throw new SkillError(
      'INVALID_INPUT',
      "No rule matches this input, and the table has no default. Check the values, or ask the skill's author for a rule.",
      { details: { cause: 'no_rule_matches' } },
    );
  };
}
