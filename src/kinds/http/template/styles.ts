import { SkillError } from '../../../core/errors.js';
import { type Json, textOf } from '../../../core/json.js';
import { isContainer } from '../../../schema/values.js';
import type { Style, Styling } from './template.js';

const DELIMITERS: Partial<Record<Style, string>> = { spaceDelimited: '%20', pipeDelimited: '%7C', tabDelimited: '%09' };

/** A value as one piece of a path or as a header. */
export function writeText(name: string, value: Json, { style, explode }: Styling, escape = encode): string {
  if (style === 'json') return escape(JSON.stringify(value));
  const items = itemsOf(value, explode, escape);
  if (style === 'label') return `.${items.join(explode ? '.' : ',')}`;
  if (style !== 'matrix') return items.join(',');
  if (!explode) return `;${escape(name)}=${items.join(',')}`;
  const named = isContainer(value) && !Array.isArray(value);
  return items.map((item) => (named ? `;${item}` : `;${escape(name)}=${item}`)).join('');
}

/** A value as the encoded names and values of a query, a form or cookies. */
export function writePairs(name: string, value: Json, { style, explode }: Styling): [string, string][] {
  if (style === 'json') return [[encode(name), encode(JSON.stringify(value))]];
  if (style === 'deepObject') return deepPairs(name, value);
  if (explode && isContainer(value) && !Array.isArray(value)) {
    return Object.entries(value).flatMap(([key, inner]) => repeated(key, inner));
  }
  if (explode) return repeated(name, value);
  const items = itemsOf(value, false, encode);
  return items.length === 0 ? [] : [[encode(name), items.join(DELIMITERS[style] ?? ',')]];
}

/** Leaves only the characters that have no meaning anywhere in a URL. */
export function encode(text: string): string {
  try {
    return encodeURIComponent(text).replace(/[!'()*]/g, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`);
  } catch {
    throw new SkillError('INVALID_INPUT', 'A value holds half of a Unicode character. Send whole characters.');
  }
}

/** As JSON and YAML spell one UTF-16 unit. */
export function escapeCharacter(char: string): string {
  return `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

function itemsOf(value: Json, explode: boolean, escape: (text: string) => string): string[] {
  if (!isContainer(value)) return [escape(textOf(value))];
  if (Array.isArray(value)) return value.filter((item) => item !== null).map((item) => escape(textOf(item)));
  return Object.entries(value)
    .filter(([, inner]) => inner !== null)
    .map(([key, inner]) => `${escape(key)}${explode ? '=' : ','}${escape(textOf(inner))}`);
}

function repeated(name: string, value: Json): [string, string][] {
  return itemsOf(Array.isArray(value) ? value : [value], false, encode).map((item) => [encode(name), item]);
}

function deepPairs(name: string, value: Json): [string, string][] {
  if (!isContainer(value)) return repeated(name, value);
  return Object.entries(value).flatMap(([key, inner]) => deepPairs(`${name}[${key}]`, inner));
}
