import type { Json } from '../../core/json.js';
import { isContainer } from '../../schema/values.js';

type Range = readonly [low: number, high: number];

/** The values that one field may have. */
export interface ValueSet {
  /** Its numbers: closed ranges, in order and apart. */
  ranges: readonly Range[];
  /** Only the whole numbers of those ranges. */
  whole?: boolean | undefined;
  /** Its other values as JSON, or with `except` those that it lacks. */
  listed: ReadonlySet<string>;
  except: boolean;
}

/** These stand in `listed` for a field that is left out, for any object and for any list. */
export const [ABSENT, OBJECT, LIST] = ['absent', 'object', 'list'];

export const ANYTHING: ValueSet = { ranges: [[-Infinity, Infinity]], listed: new Set(), except: true };

export function only(...listed: string[]): ValueSet {
  return { ranges: [], listed: new Set(listed), except: false };
}

/** Undefined where one of them is a list or an object, which a set does not tell apart. */
export function setOf(values: Json[]): ValueSet | undefined {
  if (values.some(isContainer)) return undefined;
  const numbers = [...new Set(values.filter((value) => typeof value === 'number'))].sort((a, b) => a - b);
  const others = values.filter((value) => typeof value !== 'number').map((value) => JSON.stringify(value));
  return { ranges: numbers.map((number) => [number, number]), listed: new Set(others), except: false };
}

/** What passes a bound such as `minimum`, as every value but a number does. Undefined for any other keyword. */
export function boundedBy(keyword: string, limit: Json | undefined): ValueSet | undefined {
  if (typeof limit !== 'number') return undefined;
  const within = (low: number, high: number): ValueSet => ({ ...ANYTHING, ranges: [[low, high]] });
  if (keyword === 'minimum') return within(limit, Infinity);
  if (keyword === 'maximum') return within(-Infinity, limit);
  if (keyword === 'exclusiveMinimum') return within(above(limit), Infinity);
  return keyword === 'exclusiveMaximum' ? within(-Infinity, -above(-limit)) : undefined;
}

export function isEmpty({ ranges, listed, except }: ValueSet): boolean {
  return ranges.length === 0 && listed.size === 0 && !except;
}

export function sizeOf({ ranges, listed }: ValueSet): number {
  return 1 + ranges.length + listed.size;
}

export function intersect(a: ValueSet, b: ValueSet): ValueSet {
  const whole = a.whole || b.whole;
  const ranges: Range[] = [];
  for (let [i, j] = [0, 0]; i < a.ranges.length && j < b.ranges.length; ) {
    const [one, other] = [a.ranges[i] as Range, b.ranges[j] as Range];
    const [low, high] = [Math.max(one[0], other[0]), Math.min(one[1], other[1])];
    if (whole ? Math.ceil(low) <= high : low <= high) ranges.push([low, high]);
    if (one[1] < other[1]) i++;
    else j++;
  }
  if (a.except && b.except) return { ranges, whole, listed: new Set([...a.listed, ...b.listed]), except: true };
  const [finite, filter] = a.except ? [b, a] : [a, b];
  const kept = [...finite.listed].filter((value) => filter.listed.has(value) !== filter.except);
  return { ranges, whole, listed: kept.length > 0 ? new Set(kept) : ANYTHING.listed, except: false };
}

/** For a set without `whole`. */
export function complement({ ranges, listed, except }: ValueSet): ValueSet {
  const gaps: Range[] = [];
  let from = -Number.MAX_VALUE;
  for (const [low, high] of ranges) {
    if (from < low) gaps.push([from, -above(-low)]);
    from = above(high);
  }
  if (from < Infinity) gaps.push([from, Infinity]);
  return { ranges: gaps, listed, except: !except };
}

/** The next number that a double can hold, which turns an open bound into a closed one exactly. */
function above(number: number): number {
  if (number === Infinity) return number;
  if (number === 0) return Number.MIN_VALUE;
  const double = Float64Array.of(number);
  const bits = new BigInt64Array(double.buffer);
  bits[0] = (bits[0] as bigint) + (number > 0 ? 1n : -1n);
  return double[0] as number;
}
