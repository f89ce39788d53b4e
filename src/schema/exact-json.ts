import type { Json } from '../core/json.js';

/** Sixteen digits. V8 skips through a text many times faster where a pattern's start is spelled out, and stands alone. */
export const LONG_DIGITS = /\d\d\d\d\d\d\d\d\d{8}/;
const LONG_EXPONENT = /\d[eE]\+?\d{3}/;

/** As `JSON.parse`, but a number that it would turn into another integer, or into none, becomes a string. */
export function parseExactJson(text: string): Json {
  const value = JSON.parse(text) as Json;
  if (!LONG_DIGITS.test(text) && !LONG_EXPONENT.test(text)) return value;
  const pieces: string[] = [];
  let from = 0;
  let inString = false;
  for (const { 0: token, index } of text.matchAll(/\\.|"|-?\d[\d.eE+-]*/g)) {
    if (token === '"') inString = !inString;
    if (inString || !isInexact(token)) continue;
    pieces.push(text.slice(from, index), `"${token}"`);
    from = index + token.length;
  }
  return from === 0 ? value : (JSON.parse(pieces.join('') + text.slice(from)) as Json);
}

function isInexact(token: string): boolean {
  const size = Math.abs(Number(token));
  return size === Infinity || (size > Number.MAX_SAFE_INTEGER && /^-?\d+(\.0+)?$/.test(token));
}
