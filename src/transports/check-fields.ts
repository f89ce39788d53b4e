import { SkillError } from '../core/errors.js';
import type { Field, Fields } from '../core/operation.js';

const TYPES = {
  string: { name: 'a string', fits: (value: unknown) => typeof value === 'string' },
  integer: { name: 'a whole number', fits: Number.isInteger },
  number: { name: 'a number', fits: Number.isFinite },
  boolean: { name: 'true or false', fits: (value: unknown) => typeof value === 'boolean' },
  list: {
    name: 'a list of names',
    fits: (value: unknown) => Array.isArray(value) && value.every((name) => typeof name === 'string'),
  },
};

const SHOWN_CHARACTERS = 60;

/** Checks the shape of an input. A `null` in a field with a type counts as absent. */
export function checkFields(
  values: Record<string, unknown>,
  fields: Fields,
  place: string,
  hint?: string,
): Record<string, unknown> {
  for (const key in values) {
    if (!Object.hasOwn(fields, key)) throw unknownKey(key, Object.keys(fields), place, hint);
  }
  for (const key in fields) {
    const { type, enum: choices, required, description } = fields[key] as Field;
    if (type && values[key] === null) values[key] = undefined;
    const value = values[key];
    if (value === undefined) {
      if (required) throw new SkillError('INVALID_INPUT', `The ${place} needs "${key}". ${description}`);
    } else if (type && !(TYPES[type].fits(value) && (!choices || choices.includes(value as string)))) {
      const expected = choices ? `one of ${choices.join(', ')}` : TYPES[type].name;
      throw new SkillError('INVALID_INPUT', `"${key}" in the ${place} must be ${expected}, not ${show(value)}.`);
    }
  }
  return values;
}

function unknownKey(key: string, known: string[], place: string, hint: string | undefined): SkillError {
  const takes = known.length > 0 ? `It takes ${known.join(', ')}.` : 'It takes none.';
  return new SkillError(
    'INVALID_INPUT',
    `The ${place} has an unknown key ${show(key)}. ${takes}${hint ? ` ${hint}` : ''}`,
  );
}

function show(value: unknown): string {
  if (typeof value === 'object') return Array.isArray(value) ? 'a list' : 'an object';
  return JSON.stringify(typeof value === 'string' ? value.slice(0, SHOWN_CHARACTERS) : value);
}
