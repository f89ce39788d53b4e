import { Ajv2020 } from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { inputFor, refusal } from '../schema/schemas.js';
import { runs } from './runs.js';
import { garbled, schemaSamples } from './schema-samples.js';

/** Compiling costs far more than checking, so each schema gets many values. */
const VALUES = 12;
const dice = fc.array(fc.nat(9), { minLength: 8, maxLength: 8 });

/** Calls `check` with each value, our reader of the schema, and a plain validator's opinion of it. */
function forAll({ defaults, count }, check) {
  const ajv = new Ajv2020({ strict: false, meta: false, validateSchema: false, code: { optimize: false } });
  const cases = schemaSamples({ defaults }).chain(({ schema, values }) =>
    fc.tuple(fc.constant(schema), fc.array(fc.tuple(values, dice), { minLength: 1, maxLength: VALUES, size: 'max' })),
  );
  fc.assert(
    fc.property(cases, ([schema, values]) => {
      const accept = inputFor(schema);
      const isValid = ajv.compile(schema);
      for (const [value, rolls] of values) check({ value: JSON.parse(JSON.stringify(value)), rolls, accept, isValid });
    }),
    runs(count),
  );
}

test('a valid value never changes', () => {
  let valid = 0;
  forAll({ defaults: false, count: 50 }, ({ value, accept, isValid }) => {
    if (!isValid(value)) return;
    valid++;
    expect(accept(value)).toEqual({ value, json: JSON.stringify(value), repairs: undefined });
  });
  expect(valid).toBeGreaterThan(100);
});

test('defaults only add to a valid value, and leave it valid', () => {
  let filled = 0;
  forAll({ defaults: true, count: 40 }, ({ value, accept, isValid }) => {
    if (!isValid(value)) return;
    const result = accept(value);
    if (result.json !== JSON.stringify(value)) filled++;
    expect(result.value).toMatchObject(value);
    expect(result.repairs).toBeUndefined();
    expect(isValid(result.value)).toBe(true);
  });
  expect(filled).toBeGreaterThan(5);
});

test('a garbled value is refused, or becomes a valid one that needs no more repair', () => {
  let repaired = 0;
  forAll({ defaults: false, count: 70 }, ({ value, rolls, accept, isValid }) => {
    const given = garbled(value, rolls);
    const sent = JSON.stringify(given);
    let result;
    const error = refusal(() => (result = accept(given)));
    expect(JSON.stringify(given)).toBe(sent);
    if (error) return expect(error.code).toBe('INVALID_INPUT');
    if (result.repairs) repaired++;
    expect(isValid(result.value), sent).toBe(true);
    expect(result.repairs !== undefined, sent).toBe(result.json !== sent);
    expect(accept(result.value), sent).toEqual({ ...result, repairs: undefined });
  });
  expect(repaired).toBeGreaterThan(50);
});
