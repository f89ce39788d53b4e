import { isObject, type Json, type JsonObject } from '../core/json.js';
import type { Path } from './keywords.js';

export const TYPE_TESTS: Readonly<Record<string, (value: Json) => boolean>> = {
  string: (value) => typeof value === 'string',
  number: (value) => typeof value === 'number',
  integer: Number.isInteger,
  boolean: (value) => typeof value === 'boolean',
  object: isObject,
  array: Array.isArray,
  null: (value) => value === null,
};

export function isContainer(value: unknown): value is Json[] | JsonObject {
  return typeof value === 'object' && value !== null;
}

export function nestsDeeper(value: Json | undefined, levels: number): boolean {
  if (!isContainer(value)) return false;
  if (levels === 0) return true;
  if (Array.isArray(value)) {
    for (const item of value) if (isContainer(item) && nestsDeeper(item, levels - 1)) return true;
    return false;
  }
  for (const key in value) {
    const item = value[key];
    if (isContainer(item) && nestsDeeper(item, levels - 1)) return true;
  }
  return false;
}

/** Equal values give equal text, whatever the order of their keys. */
export function canonical(value: Json): string {
  if (!isContainer(value)) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(canonical).join()}]`;
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => `${JSON.stringify(key)}:${canonical(value[key] as Json)}`).join()}}`;
}

/** Assignment, but `__proto__` is a key like any other. */
export function put(object: JsonObject, key: string, value: Json): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

/** The digits of a written number, without its sign, point, exponent and outer zeros. */
export function significantDigits(written: string): string {
  return String(/[1-9](?:\d*[1-9])?/.exec(written.replace(/e.*/i, '').replace('.', '')) ?? '');
}

/** As `filter.tags[0]`. */
export function formatPath(path: Path): string {
  const text = path
    .map((step, index) => {
      if (typeof step === 'number') return `[${step}]`;
      return /^[\p{L}\p{N}_$-]{1,64}$/u.test(step) ? `${index ? '.' : ''}${step}` : `[${show(step)}]`;
    })
    .join('');
  return text.length > 200 ? `${text.slice(0, 60)}…${text.slice(-130)}` : text;
}

/** A value, short enough for a message and with no control characters. */
export function show(value: Json): string {
  if (Array.isArray(value)) return `an array of ${value.length} item${value.length === 1 ? '' : 's'}`;
  if (isContainer(value)) return 'an object';
  if (typeof value !== 'string') return String(value);
  const quoted = JSON.stringify(value.slice(0, 60)).replace(/\p{Cc}/gu, '\ufffd');
  return value.length > 60 ? `${quoted}… (${value.length} characters)` : quoted;
}

export function showAll(values: readonly Json[]): string {
  const shown = values
    .slice(0, 12)
    .map((value) => (isContainer(value) ? clip(JSON.stringify(value), 60) : show(value)));
  return shown.join(', ') + (values.length > shown.length ? ` and ${values.length - shown.length} more` : '');
}

export function clip(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}
