import { isObject, type Json, type JsonObject } from '../../../core/json.js';
import { choicesOf, type Path } from '../../../schema/keywords.js';
import type { Shape } from '../../../schema/shape.js';
import { formatPath } from '../../../schema/values.js';
import { shown } from '../compare.js';
import { limitOf, MAX_ITEMS, MAX_TEXT, rangeOf, sampleOf, typesAt } from './sample.js';

export interface Variation {
  name: string;
  input: JsonObject;
}

/** What to try at one place. Undefined leaves the field out. */
type Trial = [words: string, value: Json | undefined];

const MAX_DEPTH = 3;
const MAX_PLACES = 100;
const MAX_CHOICES = 10;
/** Repeating an item must not make an input that costs more than it shows. */
const MAX_LIST_CHARS = 1_000_000;

/** Inputs that differ from `base` at one place, on both sides of each limit. Every place gets a turn before any gets another. */
export function* variationsOf(root: Shape, base: JsonObject): Generator<Variation> {
  const required = Object.entries(base).filter(([key]) => root.required.has(key));
  yield { name: 'only the required fields', input: Object.fromEntries(required) };
  if (root.names.size > 0) yield { name: 'an unknown field', input: { ...base, no_such_field: 1 } };

  const places: [Path, Shape, Json | undefined][] = [[[], root, base]];
  let pending: [Path, Iterator<Trial>][] = [];
  for (const [path, shape, value] of places) {
    if (path.length > 0) pending.push([path, trialsAt(shape, value, typeof path.at(-1) === 'string')]);
    if (path.length === MAX_DEPTH) continue;
    const keys = isObject(value) ? [...shape.names] : Array.isArray(value) && value.length > 0 ? [0] : [];
    for (const key of keys.slice(0, MAX_PLACES - places.length)) {
      const inner = Object.hasOwn(value as object, key) ? (value as JsonObject)[key] : undefined;
      places.push([[...path, key], shape.child(key), inner]);
    }
  }
  while (pending.length > 0) {
    const unfinished: typeof pending = [];
    for (const [path, trials] of pending) {
      const next = trials.next();
      if (next.done) continue;
      unfinished.push([path, trials]);
      const [words, value] = next.value;
      yield { name: `${formatPath(path)} ${words}`, input: replaced(base, path, value) as JsonObject };
    }
    pending = unfinished;
  }
}

/** Whether some value within lies at a limit of its schema, or is zero or empty. */
export function touchesBoundary(shape: Shape, value: Json): boolean {
  const isAt = (size: number, unit: string): boolean =>
    [0, limitOf(shape, `min${unit}`), limitOf(shape, `max${unit}`)].includes(size);
  if (typeof value === 'number') return [0, ...Object.values(rangeOf(shape))].includes(value);
  if (typeof value === 'string') return isAt(Array.from(value).length, 'Length');
  if (Array.isArray(value))
    return isAt(value.length, 'Items') || value.some((item, at) => touchesBoundary(shape.child(at), item));
  return (
    isObject(value) && Object.entries(value).some(([key, item]) => touchesBoundary(shape.child(key), item as Json))
  );
}

function* trialsAt(shape: Shape, present: Json | undefined, isField: boolean): Generator<Trial> {
  const is = (value: Json): Trial => [`is ${shown(value)}`, value];
  const types = typesAt(shape);
  const choices = shape.parts.flatMap((part) => choicesOf(part) ?? []);
  // Only a file of the caller's is valid there.
  const isFile = shape.parts.some(({ format }) => format === 'file');
  if (isField && present !== undefined) yield ['is left out', undefined];
  if (types.length > 0) yield ['has the wrong type', types.includes('object') ? 7 : { wrong: 'type' }];
  if (isFile) return;
  if (choices.length > 0) return yield* [...choices.slice(0, MAX_CHOICES), 'none of the choices'].map(is);
  if (types.includes('number') || types.includes('integer')) {
    const { low, high } = rangeOf(shape);
    if (low !== undefined) yield* [low, low - 1].map(is);
    if (high !== undefined) yield* [high, high + 1].map(is);
    yield* [0, -1].map(is);
  }
  if (types.includes('string')) {
    for (const length of sizesAt(shape, 'Length', MAX_TEXT))
      yield [length === 0 ? 'is empty' : `has length ${length}`, 'a'.repeat(length)];
    yield ['is not ASCII', 'Zoë 天气 🙂'];
  }
  if (types.includes('array')) {
    const items = Array.isArray(present) && present.length > 0 ? present : [sampleOf(shape.child(0))];
    const most = Math.min(MAX_ITEMS, MAX_LIST_CHARS / JSON.stringify(items).length);
    for (const length of sizesAt(shape, 'Items', most))
      yield [`has length ${length}`, Array.from({ length }, (_, at) => items[at % items.length] as Json)];
  }
  if (types.includes('boolean')) yield* [true, false].map(is);
  if (types.includes('null')) yield is(null);
}

function sizesAt(shape: Shape, unit: 'Length' | 'Items', most: number): number[] {
  const [least = 0, greatest = Infinity] = [limitOf(shape, `min${unit}`), limitOf(shape, `max${unit}`)];
  return [least, least - 1, greatest, greatest + 1].filter((size) => size >= 0 && size <= most);
}

function replaced(within: Json | undefined, [step, ...rest]: Path, value: Json | undefined): Json | undefined {
  if (step === undefined) return value;
  const inner = replaced((within as JsonObject)[step], rest, value);
  if (Array.isArray(within)) return within.with(step as number, inner as Json);
  const { [step]: _, ...others } = within as JsonObject;
  return inner === undefined ? others : { ...(within as JsonObject), [step]: inner };
}
