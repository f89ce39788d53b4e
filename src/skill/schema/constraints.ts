import type { Json, JsonObject } from '../json.js';
import { describeFormat, formatTest } from './formats.js';
import type { Patterns } from './pattern.js';
import { canonical, clip, isContainer, showAll } from './values.js';

export type Test = (value: Json) => boolean;

export interface Constraint {
  test: Test;
  /** Completes "expected …". */
  expected: string;
}

/**
 * Keywords that are not left to Ajv. Its `uniqueItems` is quadratic, its equality throws on an object with a key named
 * `valueOf`, and to its `multipleOf` 19.99 is no multiple of 0.01.
 */
export const CONSTRAINT_KEYWORDS = new Set(['const', 'enum', 'uniqueItems', 'multipleOf', 'pattern', 'format']);

export function constraintsOf(schema: JsonObject, patterns: Patterns): Constraint[] {
  const constraints: Constraint[] = [];
  const add = (expected: string, test: Test | undefined): void => {
    if (test) constraints.push({ expected, test });
  };
  const { multipleOf, pattern, format } = schema;
  if (schema.const !== undefined) add(showAll([schema.const]), isOneOf([schema.const]));
  if (Array.isArray(schema.enum)) add(`one of ${showAll(schema.enum)}`, isOneOf(schema.enum));
  if (schema.uniqueItems === true) add('no item twice', (value) => !Array.isArray(value) || isUnique(value));
  if (typeof multipleOf === 'number') {
    add(`a multiple of ${multipleOf}`, (value) => typeof value !== 'number' || isMultiple(value, multipleOf));
  }
  if (typeof pattern === 'string') {
    const compiled = patterns.get(pattern);
    add(`text that matches ${clip(pattern, 200)}`, (value) => typeof value !== 'string' || compiled.test(value));
  }
  if (typeof format === 'string') add(describeFormat(format), formatTest(format));
  return constraints;
}

function isOneOf(choices: Json[]): Test {
  const scalars = new Set<Json>(choices.filter((choice) => !isContainer(choice)));
  const containers = new Set(choices.filter(isContainer).map(canonical));
  return (value) => (isContainer(value) ? containers.size > 0 && containers.has(canonical(value)) : scalars.has(value));
}

/** Sorted, because V8 hashes a long string by its length alone, and a set of such strings is quadratic. */
function isUnique(items: Json[]): boolean {
  return items
    .map(canonical)
    .sort()
    .every((text, index, texts) => text !== texts[index + 1]);
}

/** In decimal, as the two numbers were written. */
function isMultiple(value: number, step: number): boolean {
  if (Number.isSafeInteger(value) && Number.isSafeInteger(step)) return value % step === 0;
  const [a, b] = [decimal(value), decimal(step)];
  const shift = 10n ** BigInt(Math.abs(a.exponent - b.exponent));
  return (a.exponent > b.exponent ? (a.digits * shift) % b.digits : a.digits % (b.digits * shift)) === 0n;
}

function decimal(value: number): { digits: bigint; exponent: number } {
  const [mantissa = '', exponent] = value.toExponential().split('e');
  const [whole, fraction = ''] = mantissa.split('.');
  return { digits: BigInt(whole + fraction), exponent: Number(exponent) - fraction.length };
}
