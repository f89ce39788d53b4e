import type { Json, JsonObject } from '../core/json.js';
import type { Fingerprints } from './fingerprints.js';
import { describeFormat, formatTest } from './formats.js';
import { isSchema, type Schema } from './keywords.js';
import type { Patterns } from './pattern.js';
import { clip, isContainer, showAll } from './values.js';

export type Test = (value: Json) => boolean;

export interface Constraint {
  test: Test;
  /** Completes "expected …". */
  expected: string;
}

export interface Checker {
  readonly patterns: Patterns;
  readonly fingerprints: Fingerprints;
  test(schema: Schema): Test;
}

/**
 * Keywords that are not left to Ajv. Its `uniqueItems` is quadratic, its `contains` keeps an error for every item, its
 * equality throws on an object with a key named `valueOf`, and to its `multipleOf` 19.99 is no multiple of 0.01.
 */
export const CONSTRAINT_KEYWORDS = new Set(
  'const enum uniqueItems contains minContains maxContains multipleOf pattern format'.split(' '),
);

export function constraintsOf(schema: JsonObject, checker: Checker): Constraint[] {
  const { patterns, fingerprints } = checker;
  const constraints: Constraint[] = [];
  const add = (expected: string, test: Test | undefined): void => {
    if (test) constraints.push({ expected, test });
  };
  const { multipleOf, pattern, format } = schema;
  if (schema.const !== undefined) add(showAll([schema.const]), isOneOf([schema.const], fingerprints));
  if (Array.isArray(schema.enum)) add(`one of ${showAll(schema.enum)}`, isOneOf(schema.enum, fingerprints));
  if (schema.uniqueItems === true) {
    add('a list with no item twice', (value) => !Array.isArray(value) || isUnique(value, fingerprints));
  }
  if (isSchema(schema.contains)) {
    const matches = checker.test(schema.contains);
    const { minContains: min = 1, maxContains: max = Infinity } = schema as Record<string, number>;
    const amount = max === Infinity ? `at least ${min}` : `${min} to ${max}`;
    add(`a list with ${amount} of ${clip(JSON.stringify(schema.contains), 200)}`, (value) => {
      if (!Array.isArray(value)) return true;
      const count = value.filter((item) => matches(item)).length;
      return count >= min && count <= max;
    });
  }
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

function isOneOf(choices: Json[], fingerprints: Fingerprints): Test {
  const scalars = new Set<Json>(choices.filter((choice) => !isContainer(choice)));
  const containers = new Set(choices.filter(isContainer).map((choice) => fingerprints.of(choice)));
  return (value) =>
    isContainer(value) ? containers.size > 0 && containers.has(fingerprints.of(value)) : scalars.has(value);
}

function isUnique(items: Json[], fingerprints: Fingerprints): boolean {
  const seen = new Set<string>();
  return items.every((item, index) => seen.add(fingerprints.of(item)).size > index);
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
