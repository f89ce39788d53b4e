import { SkillError } from '../../core/errors.js';
import { isObject, type Json, type JsonObject } from '../../core/json.js';
import { compareNumbers, isDecimal } from '../../schema/expressions/numbers.js';
import { listOf, mapOf, type Path } from '../../schema/keywords.js';
import { formatPath, put, show } from '../../schema/values.js';

const BOUNDS = ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'];
/** Stands in a path for every item of a list. */
const EACH = 0;

/** The places in the input that a condition compares with a number, and not with text as well. */
export function numericPlaces(condition: JsonObject): Path[] {
  const [numeric, textual] = [new Map<string, Path>(), new Set<string>()];
  const visit = (schema: Json | undefined, path: Path): void => {
    if (!isObject(schema)) return;
    const choices = [schema.const, ...listOf<Json>(schema.enum)];
    const key = JSON.stringify(path);
    if (BOUNDS.some((bound) => bound in schema) || choices.some((each) => typeof each === 'number'))
      numeric.set(key, path);
    if ([schema.type].flat().includes('string') || choices.some(isDecimal)) textual.add(key);
    for (const [name, inner] of Object.entries(mapOf(schema.properties))) visit(inner, [...path, name]);
    for (const inner of [schema.items, schema.contains]) visit(inner, [...path, EACH]);
    for (const inner of [schema.not, schema.allOf, schema.anyOf, schema.oneOf].flat()) visit(inner, path);
  };
  visit(condition, []);
  return [...numeric].flatMap(([key, path]) => (textual.has(key) ? [] : [path]));
}

export function hasDecimalText(value: Json | undefined, place: Path, depth = 0): boolean {
  const step = place[depth];
  if (step === undefined) return isDecimal(value);
  if (typeof step === 'number') return listOf<Json>(value).some((item) => hasDecimalText(item, place, depth + 1));
  return isObject(value) && hasDecimalText(value[step], place, depth + 1);
}

/** The input with decimal text at these places as numbers. It is the same object where there is none. */
export function withNumbers(input: Json, places: Path[]): Json {
  return places.reduce((value: Json, place) => convert(value, place, 0), input);
}

function convert(value: Json, place: Path, depth: number): Json {
  const step = place[depth];
  if (step === undefined) return isDecimal(value) ? exactly(value, place) : value;
  if (typeof step === 'number') {
    if (!Array.isArray(value)) return value;
    const items = value.map((item) => convert(item, place, depth + 1));
    return items.some((item, at) => item !== value[at]) ? items : value;
  }
  if (!isObject(value) || !Object.hasOwn(value, step)) return value;
  const inner = convert(value[step] as Json, place, depth + 1);
  if (inner === value[step]) return value;
  const copy = { ...value };
  put(copy, step, inner);
  return copy;
}

function exactly(text: string, place: Path): number {
  const number = Number(text);
  if (Number.isFinite(number) && compareNumbers(text, number) === 0) return number;
  const message = `A rule compares ${formatPath(place)} with a number, and ${show(text)} has too many digits to be one. Send fewer digits, or ask the skill's author to compare it with text.`;
  throw new SkillError('INVALID_INPUT', message);
}
