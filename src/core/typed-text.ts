import type { Json, JsonObject } from './json.js';

/**
 * `typed` is an outline of a value from a YAML file. It holds the text of each scalar that JSON would spell otherwise,
 * such as `01234` or `3.10`, and null for all else.
 */
export function typedChild(typed: Json, key: string | number): Json {
  if (typeof typed !== 'object' || typed === null || !Object.hasOwn(typed, key)) return null;
  return (typed as JsonObject)[key] ?? null;
}

/** A copy of `value` with every such scalar as its text. */
export function withTypedText(value: Json, typed: Json): Json {
  if (typed === null) return value;
  if (typeof value !== 'object' || value === null) return typeof typed === 'string' ? typed : value;
  return mapChildren(value, (inner, key) => withTypedText(inner, typedChild(typed, key)));
}

export function mapChildren(value: Json[] | JsonObject, map: (inner: Json, key: string | number) => Json): Json {
  if (Array.isArray(value)) return value.map(map);
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, map(inner, key)]));
}

/** The number that a quoted decimal stands for. Anything else is given back, as is one with too many digits to hold. */
export function unquoteNumber<Value>(value: Value): Value | number {
  if (typeof value !== 'string' || !/^-?(0|[1-9]\d*)(_\d{3})*(\.\d+)?$/.test(value.trim())) return value;
  const number = Number(value.replaceAll('_', ''));
  return Number.isSafeInteger(Math.trunc(number)) ? number : value;
}
