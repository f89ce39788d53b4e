import { SkillError } from '../../../core/errors.js';
import type { Json } from '../../../core/json.js';
import { isContainer } from '../../../schema/values.js';
import { exactJson, exactText } from './digits.js';
import type { Style, Styling } from './template.js';

const DELIMITERS: Partial<Record<Style, string>> = { spaceDelimited: '%20', pipeDelimited: '%7C', tabDelimited: '%09' };

// None of these can end the value, or change its meaning, where it stands.
export const RESERVED_IN_PATH = /[:/@!$&'()*+,;=]/;
const RESERVED_IN_QUERY = /[:/?@!$'()*,=[\]]/;
const IN_COOKIE = /[!-:<-~]/;

/** A value as one piece of a path or as a header. */
export function writeText(name: string, value: Json, { style, explode }: Styling, escape = encode): string {
  if (style === 'json') return escape(exactJson(value));
  const items = itemsOf(value, explode, escape);
  if (style === 'label') return `.${items.join(explode ? '.' : ',')}`;
  if (style !== 'matrix') return items.join(',');
  if (!explode) return `;${escape(name)}=${items.join(',')}`;
  const named = isContainer(value) && !Array.isArray(value);
  return items.map((item) => (named ? `;${item}` : `;${escape(name)}=${item}`)).join('');
}

/** A value as the encoded names and values of a query, a form or cookies. */
export function writePairs(name: string, value: Json, styling: Styling): [string, string][] {
  const pairs = encodedPairs(name, value, styling);
  const kept = styling.style === 'cookie' ? IN_COOKIE : styling.allowReserved && RESERVED_IN_QUERY;
  return kept ? pairs.map(([key, text]) => [key, restore(text, kept)]) : pairs;
}

/** Undoes the encoding of the characters that `kept` matches. */
export function restore(encoded: string, kept: RegExp): string {
  return encoded.replace(/%([2-7][\dA-F])/g, (escape, hex: string, at: number) => {
    const char = String.fromCharCode(Number.parseInt(hex, 16));
    const isEscape = char === '%' && /^[\da-f]{2}$/i.test(encoded.slice(at + 3, at + 5));
    return isEscape || kept.test(char) ? char : escape;
  });
}

function encodedPairs(name: string, value: Json, { style, explode }: Styling): [string, string][] {
  if (style === 'json') return [[encode(name), encode(exactJson(value))]];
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
  if (!isContainer(value)) return [escape(exactText(value))];
  if (Array.isArray(value)) return value.filter((item) => item !== null).map((item) => escape(exactText(item)));
  return Object.entries(value)
    .filter(([, inner]) => inner !== null)
    .map(([key, inner]) => `${escape(key)}${explode ? '=' : ','}${escape(exactText(inner))}`);
}

function repeated(name: string, value: Json): [string, string][] {
  return itemsOf(Array.isArray(value) ? value : [value], false, encode).map((item) => [encode(name), item]);
}

function deepPairs(name: string, value: Json): [string, string][] {
  if (!isContainer(value)) return repeated(name, value);
  return Object.entries(value).flatMap(([key, inner]) => deepPairs(`${name}[${key}]`, inner));
}
