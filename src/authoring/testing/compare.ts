import { isObject, type Json } from '../../core/json.js';
import type { Path } from '../../schema/keywords.js';
import { clip, formatPath } from '../../schema/values.js';

const SHOWN_CHARS = 200;

/** Each place where `actual` is not what was expected, in words. With `partly`, an object may hold more fields. */
export function* differences(
  expected: Json | undefined,
  actual: Json | undefined,
  partly: boolean,
  path: Path = ['output'],
): Generator<string> {
  if (isObject(expected) && isObject(actual)) {
    for (const key of new Set([...Object.keys(expected), ...(partly ? [] : Object.keys(actual))])) {
      const [wanted, found] = [expected, actual].map((side) => (Object.hasOwn(side, key) ? side[key] : undefined));
      yield* differences(wanted as Json, found as Json, partly, [...path, key]);
    }
  } else if (Array.isArray(expected) && Array.isArray(actual) && expected.length === actual.length) {
    for (const [at, item] of expected.entries()) yield* differences(item, actual[at], partly, [...path, at]);
  } else if (expected !== actual) {
    const from = typeof expected === 'string' && typeof actual === 'string' ? nearDifference(expected, actual) : 0;
    const part = (value: Json | undefined): string => shown(from > 0 ? `…${(value as string).slice(from)}` : value);
    yield `${formatPath(path)} should be ${part(expected)}, but is ${part(actual)}.`;
  }
}

export function includes(actual: Json | undefined, expected: Json): boolean {
  return differences(expected, actual, true).next().done === true;
}

export function shown(value: Json | undefined): string {
  return value === undefined ? 'absent' : clip(JSON.stringify(value), SHOWN_CHARS);
}

/** Where to start showing two long texts, so that they do not look alike. */
function nearDifference(one: string, other: string): number {
  let at = 0;
  while (one[at] === other[at]) at++;
  return at > SHOWN_CHARS / 2 ? at - 20 : 0;
}
