import { SkillError } from '../core/errors.js';
import { atOnce, type Steps } from '../core/large-values/steps.js';
import { LARGE_BYTES } from '../core/large-values/turns.js';

/** The most that `limits.depth` may be set to. */
export const HIGHEST_DEPTH = 1000;
/** The depth limit, plus the levels of the message that wraps a value. */
const CUT_DEPTH = HIGHEST_DEPTH + 100;
/** A shorter text is cheap to parse, however it nests. */
export const LONG_TEXT = 1024 * 1024;
/** Tiny values cost far more memory and time than their bytes, so each counts as at least this many. */
export const BYTES_PER_VALUE = 8;
const LEAST_MAX_VALUES = 2 * 1024 * 1024;

export const QUOTE = 0x22;
export const COMMA = 0x2c;
export const BACKSLASH = 0x5c;
export const OPEN = 0x5b;
export const CLOSE = 0x5d;
/** Turns a brace into its bracket. */
export const AS_BRACKET = ~0x20;

/**
 * As `JSON.parse`, for a value whose depth is checked next. What lies deeper than any limit is left out unread, since
 * 16 MiB of brackets would take seconds and half a gigabyte to build. The value is still too deep, and so is refused.
 * A long text of more than `maxValues` values is not parsed at all: that throws `TOO_LARGE`.
 */
export function parseJson(text: string, maxValues: number = Infinity): unknown {
  if (text.length < LONG_TEXT) return JSON.parse(text);
  const scanned = scanJson(text, maxValues);
  if (scanned.values > maxValues) throw tooManyValues('input', maxValues);
  return JSON.parse(scanned.text);
}

/** How many values, lists and objects included, JSON may hold under a limit on its bytes. */
export function maxValuesIn(maxBytes: number): number {
  return Math.max(Math.floor(maxBytes / BYTES_PER_VALUE), LEAST_MAX_VALUES);
}

export function tooManyValues(what: 'input' | 'output', max: number): SkillError {
  const limit = `limits.${what}_bytes`;
  return new SkillError(
    'TOO_LARGE',
    `The ${what} holds more than ${max} values. Pass it in parts or as a file, or raise ${limit}, which allows one value for every ${BYTES_PER_VALUE} bytes.`,
    { details: { limit, max_values: max } },
  );
}

export interface Scanned {
  /** Without what is too deep. */
  text: string;
  values: number;
  /** How many of the values are lists and objects. */
  containers: number;
}

/** It stops once the count of values is past `maxValues`. */
export function scanJson(text: string, maxValues: number): Scanned {
  return atOnce(scanInSteps(text, maxValues));
}

export function* scanInSteps(text: string, maxValues: number): Steps<Scanned> {
  let containers = 0;
  let stepEnds = LARGE_BYTES;
  let kept = '';
  let from = 0;
  let depth = 0;
  let values = 1;
  for (let at = 0; at < text.length && values <= maxValues; at++) {
    if (at > stepEnds) {
      stepEnds = at + LARGE_BYTES;
      yield;
    }
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = endOfString(text, at);
    else if (code === COMMA) {
      if (depth < CUT_DEPTH) values++;
    } else if ((code & AS_BRACKET) === OPEN) {
      if (depth < CUT_DEPTH) containers++;
      if (++depth === CUT_DEPTH) kept += text.slice(from, at + 1);
      // The first member has no comma before it.
      else if (depth < CUT_DEPTH && (text.charCodeAt(at + 1) & AS_BRACKET) !== CLOSE) values++;
    } else if ((code & AS_BRACKET) === CLOSE && depth-- === CUT_DEPTH) from = at;
  }
  return { text: depth >= CUT_DEPTH ? kept : kept + text.slice(from), values, containers };
}

export function endOfString(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let before = at - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((at - before) % 2 === 1) return at;
  }
  return text.length;
}
