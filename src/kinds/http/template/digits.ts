import { randomUUID } from 'node:crypto';
import { type Json, type JsonObject, textOf } from '../../../core/json.js';

/** A string that a schema allows with one of these patterns, beside a number, is an integer too long for a number. */
export const DIGITS = { signed: '^-?[1-9][0-9]{15,}$', positive: '^[1-9][0-9]{15,}$' };

/** Where a scope keeps a copy of the input with such integers marked. No expression can name it. */
export const MARKED = Symbol('marked input');
export type MarkedScope = JsonObject & { [MARKED]?: JsonObject };

// Node 20 has no JSON.rawJSON. The mark never leaves the process, so no input can hold it.
const MARK = randomUUID();
const MARKED_DIGITS = new RegExp(`"${MARK}(-?\\d+)"|${MARK}`, 'g');

export function markDigits(digits: string): string {
  return MARK + digits;
}

/** As `JSON.stringify`, with each marked integer as a number. */
export function exactJson(value: Json): string {
  return JSON.stringify(value).replace(MARKED_DIGITS, '$1');
}

/** As `textOf`, with each marked integer as its digits. */
export function exactText(value: Json): string {
  return textOf(value).replace(MARKED_DIGITS, '$1');
}
