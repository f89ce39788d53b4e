import { expect, test } from 'vitest';
import { findBreakingChanges } from '../../src/schema/breaking-changes.js';
import { array, integer, object, string } from './schemas.js';

const inputs = (before, after) => findBreakingChanges({ input_schema: before }, { input_schema: after });
const outputs = (before, after) =>
  findBreakingChanges({ input_schema: {}, output_schema: before }, { input_schema: {}, output_schema: after });

test.each([
  [{ type: 'number' }, integer],
  [{ enum: ['a', 'b'] }, { enum: ['a'] }],
  [string, { ...string, enum: ['a'] }],
  [string, { ...string, pattern: '^a' }],
  [
    { ...integer, maximum: 9 },
    { ...integer, maximum: 5 },
  ],
  [
    { ...integer, minimum: 0 },
    { ...integer, exclusiveMinimum: 0 },
  ],
  [{ anyOf: [string, { type: 'null' }] }, string],
  [{ anyOf: [string, integer, { type: 'null' }] }, { type: ['string', 'null'] }],
  [array({}), array(string)],
  [object({ x: string }), object({ x: string }, { required: ['x'] })],
])('from %j to %j is a tightening', (loose, tight) => {
  const [wide, narrow] = [object({ a: loose }), object({ a: tight })];
  expect(inputs(wide, narrow)).toEqual([expect.stringMatching(/^The input field a\b/)]);
  expect(outputs(narrow, wide)).toEqual([expect.stringMatching(/^The output field a\b/)]);
  expect([...inputs(narrow, wide), ...outputs(wide, narrow)]).toEqual([]);
});

test('fields may come, but not go', () => {
  const [few, many] = [object({ a: string }), object({ a: string, b: string })];
  expect([...inputs(few, many), ...outputs({ ...few, additionalProperties: false }, many)]).toEqual([]);
  expect(inputs(many, few)).toEqual(['The input field b was removed.']);
  expect(outputs(many, few)).toEqual(['The output field b was removed.']);
  expect(inputs(few, { ...many, required: ['b'] })).toEqual(['The input field b is now required.']);
  expect(inputs(few, object({ a: string, b: { default: 1 } }, { required: ['b'] }))).toEqual([]);
  expect(inputs({ type: 'object' }, few)).toEqual(['The input no longer takes undeclared fields.']);
  expect(outputs(few, undefined)).toHaveLength(1);
  expect(outputs(undefined, few)).toEqual([]);
});

test('recursive schemas are compared through their references', () => {
  const tree = (leaf) =>
    object(
      { root: { $ref: '#/$defs/node' } },
      { $defs: { node: object({ leaf, next: { anyOf: [{ $ref: '#/$defs/node' }, { type: 'null' }] } }) } },
    );
  expect(inputs(tree(string), tree({ ...string, description: 'A leaf' }))).toEqual([]);
  expect(inputs(tree(string), tree(integer))[0]).toBe('The input field root.leaf no longer accepts the type string.');
});
