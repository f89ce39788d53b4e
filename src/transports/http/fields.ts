import { SkillError } from '../../core/errors.js';
import type { Field, Fields, Route } from './route.js';

const TYPES = {
  string: { name: 'a string', fits: (value: unknown) => typeof value === 'string' },
  integer: { name: 'a whole number', fits: Number.isInteger },
  number: { name: 'a number', fits: Number.isFinite },
  boolean: { name: 'true or false', fits: (value: unknown) => typeof value === 'boolean' },
};

const SHOWN_CHARACTERS = 60;

/** Checks the shape of a body. A `null` in a field with a type counts as absent. */
export function checkBody(body: Record<string, unknown>, fields: Fields, hint?: string): Record<string, unknown> {
  return check(body, fields, 'body', hint);
}

/** An empty value counts as absent, and a repeated key as a list with commas. */
export function readQuery(search: string, { query: fields = {}, ignoresUnknownQuery }: Route): Record<string, unknown> {
  if (search === '') return {};
  const params = new URLSearchParams(search);
  const keys = [...new Set(params.keys())].filter((key) => !ignoresUnknownQuery || Object.hasOwn(fields, key));
  const entries = keys.map((key) => {
    const text = params.getAll(key).join(',').trim();
    if (text === '') return [key, null];
    return [key, fields[key]?.type === 'integer' && /^-?\d+$/.test(text) ? Number(text) : text];
  });
  return check(Object.fromEntries(entries), fields, 'query');
}

export const TAGS: Field = { type: 'string', description: 'Keeps skills with any of these tags, separated by commas.' };

export function tagsOf(query: Record<string, unknown>): string[] | undefined {
  if (typeof query.tags !== 'string') return undefined;
  const tags = query.tags.split(',').flatMap((tag) => tag.trim() || []);
  return tags.length > 0 ? tags : undefined;
}

function check(values: Record<string, unknown>, fields: Fields, place: string, hint?: string): Record<string, unknown> {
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
