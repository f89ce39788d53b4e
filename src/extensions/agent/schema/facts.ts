import type { Json, JsonObject } from '../../../core/json.js';
import { choicesOf, typesOf } from '../../../schema/keywords.js';
import type { Shape } from '../../../schema/shape.js';
import { canonical, TYPE_TESTS } from '../../../schema/values.js';

const NUMBER_BOUNDS = ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'];
const CONSTRAINTS: Record<string, string[]> = {
  string: ['minLength', 'maxLength', 'pattern', 'format'],
  number: NUMBER_BOUNDS,
  integer: NUMBER_BOUNDS,
  array: ['minItems', 'maxItems', 'uniqueItems'],
  object: ['minProperties', 'maxProperties'],
};
const IMPLIED_BY: Record<string, string[]> = {
  object: ['properties', 'required', 'additionalProperties', 'patternProperties'],
  array: ['items', 'prefixItems'],
};

/** The types that may stand at a place, stated or implied. Undefined when nothing says. */
export function typesAt(shape: Shape): string[] | undefined {
  const { parts } = shape;
  const stated = parts.map(typesOf).filter((types) => types !== undefined);
  const choices = choicesAt(shape);
  if (stated.length > 0 || choices) {
    const allowed = Object.keys(TYPE_TESTS).filter(
      (type) =>
        stated.every((types) => types.includes(type) || (type === 'integer' && types.includes('number'))) &&
        (choices?.some((choice) => TYPE_TESTS[type]?.(choice)) ?? true),
    );
    return allowed.filter((type) => type !== 'integer' || !allowed.includes('number'));
  }
  const implied = Object.keys(IMPLIED_BY).filter((type) =>
    IMPLIED_BY[type]?.some((key) => said(shape, key) !== undefined),
  );
  return implied.length > 0 ? implied : undefined;
}

/** The keywords that bound a value of this type. */
export function constraintsAt(shape: Shape, type: string): [string, Json][] {
  const choices = type === 'null' ? undefined : choicesAt(shape)?.filter((choice) => TYPE_TESTS[type]?.(choice));
  const bounds = (CONSTRAINTS[type] ?? []).flatMap((keyword): [string, Json][] => {
    const value = said(shape, keyword);
    return value === undefined ? [] : [[keyword, value]];
  });
  return choices ? [['enum', choices], ...bounds] : bounds;
}

/** The outermost word on a keyword. */
export function said({ parts }: { parts: JsonObject[] }, keyword: string): Json | undefined {
  return parts.find((part) => keyword in part)?.[keyword];
}

function choicesAt({ parts }: Shape): Json[] | undefined {
  const [first, ...others] = parts.map(choicesOf).filter((choices) => choices !== undefined);
  const limits = others.map((choices) => new Set(choices.map(canonical)));
  const distinct = first && [...new Map(first.map((choice) => [canonical(choice), choice]))];
  return distinct?.filter(([key]) => limits.every((limit) => limit.has(key))).map(([, choice]) => choice);
}
