import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { nearest } from '../../src/core/nearest.js';
import { advertisedInputSchema } from '../../src/schema/advertise.js';
import { checkSchema } from '../../src/schema/check.js';
import { resolveConfig } from '../../src/schema/config.js';
import { compileInput } from '../../src/schema/input.js';
import { KEYWORDS } from '../../src/schema/keywords.js';
import { compileOutput } from '../../src/schema/output.js';
import { array, errorsOf, inputFor, integer, limits, object, refusal, string } from './schemas.js';

describe('checkSchema', () => {
  test.each([
    [{ type: 'dict' }, { type: 'object' }],
    [{ type: 'any' }, {}],
    [{ minimum: 0, exclusiveMinimum: true }, { exclusiveMinimum: 0 }],
    [
      { type: 'string', enum: ['a'], nullable: true },
      { type: ['string', 'null'], enum: ['a', null] },
    ],
    [{ items: [string] }, { prefixItems: [string] }],
    [object({ a: { required: true } }), object({ a: {} }, { required: ['a'] })],
    [{ maxlength: 1 }, { maxlength: 1 }],
    [{ query: string }, { query: string }],
    [
      { ...integer, default: 'x' },
      { ...integer, default: 'x' },
    ],
  ])('warns of %j', (written, schema) => {
    const before = structuredClone(written);
    const checked = checkSchema(written, 'config');
    expect(checked.schema).toEqual(schema);
    expect(checked.problems).toMatchObject([{ severity: 'warning' }]);
    expect(written).toEqual(before);
  });

  test.each([
    ['text', []],
    [string, ['type']],
    [object({ a: 'string' }), ['properties', 'a']],
    [object({ a: { type: 'strnig' } }), ['properties', 'a', 'type']],
    [object({ a: { pattern: '(' } }), ['properties', 'a', 'pattern']],
    [{ required: 'a' }, ['required']],
    [{ $ref: '#/$defs/missing' }, ['$ref']],
    [{ $ref: 'https://example.com/schema.json' }, ['$ref']],
    [{ anyOf: [{ $ref: '#' }] }, []],
    [{ description: 'x'.repeat(2 ** 20) }, []],
    [object(Object.fromEntries(Array.from({ length: 1001 }, (_, index) => [index, {}]))), []],
  ])('refuses schema %#', (written, path) => {
    expect(errorsOf(checkSchema(written, 'input'))).toMatchObject([{ path }]);
  });

  test('reads each schema in its own dialect', () => {
    const schema = object({ a: { $ref: '#/definitions/n', maximum: 1 } }, { definitions: { n: integer } });
    expect(() => inputFor(schema)({ a: 2 })).toThrow('<= 1');
    expect(inputFor({ $schema: 'http://json-schema.org/draft-07/schema#', ...schema })({ a: 2 }).json).toBe('{"a":2}');
  });

  test('passes nothing that cannot be compiled, advertised and used', () => {
    const keyword = fc.constantFrom(...KEYWORDS.keys(), 'nullable', '$async', 'id', 'a', '__proto__');
    const atoms = [true, false, null, 0, 2, 0.5, 'a', 'object', '#', '#/properties/a', '#/allOf/0', [], ['a']];
    const { schema } = fc.letrec((tie) => ({
      schema: fc.dictionary(keyword, tie('value'), { maxKeys: 3 }),
      value: fc.oneof(
        { maxDepth: 3 },
        fc.constantFrom(...atoms),
        tie('schema'),
        fc.tuple(tie('schema')),
        fc.record({ a: tie('schema') }),
      ),
    }));
    let used = 0;
    fc.assert(
      fc.property(schema, fc.jsonValue({ maxDepth: 2 }), (written, a) => {
        const checked = checkSchema(written, 'input');
        expect(JSON.stringify(checked.problems)).not.toContain('too intricate');
        if (errorsOf(checked).length > 0) return;
        used++;
        expect(errorsOf(checkSchema(advertisedInputSchema(checked.schema), 'input'))).toEqual([]);
        expect([undefined, 'INVALID_INPUT']).toContain(
          refusal(() => compileInput(checked.schema)({ a }, limits))?.toJSON().code,
        );
      }),
      { seed: 3, numRuns: 2000 },
    );
    expect(used).toBeGreaterThan(500);
  });
});

test('output is never repaired', () => {
  const check = compileOutput(object({ n: integer }));
  check({ n: 1, more: true }, limits);
  expect(refusal(() => check({ n: '1' }, limits))).toMatchObject({
    code: 'INVALID_OUTPUT',
    message: expect.stringContaining('n must be an integer, but got "1"'),
  });
});

describe('resolveConfig', () => {
  const settings = { port: integer, hosts: array(string), mode: { enum: ['fast'], default: 'fast' }, key: string };

  test('repairs, fills defaults and leaves out what has no value', () => {
    expect(resolveConfig(settings, { port: '80', hosts: '["a"]', key: null })).toEqual({
      config: { port: 80, hosts: ['a'], mode: 'fast' },
      problems: [],
    });
  });

  test('refuses unknown names and bad values, and quotes no value', () => {
    const { problems } = resolveConfig(settings, { prot: 'hunter2', port: 'hunter2', mode: 'hunter2' });
    expect(problems).toMatchObject([
      { path: ['prot'], fix: 'Did you mean "port"?' },
      { path: ['port'] },
      { path: ['mode'] },
    ]);
    expect(JSON.stringify(problems)).not.toContain('hunter2');
  });
});

describe('advertisedInputSchema', () => {
  test('gives an object with properties', () => {
    expect(advertisedInputSchema({})).toEqual(object({}));
  });

  test('flattens a union, and says what its branches required', () => {
    const by = (name, schema) => object({ by: { const: name }, [name]: schema }, { required: ['by', name] });
    expect(advertisedInputSchema({ oneOf: [by('id', integer), by('email', string)] })).toEqual(
      object(
        { by: { ...string, enum: ['id', 'email'] }, id: integer, email: string },
        { required: ['by'], description: 'Give exactly one of: id; email.' },
      ),
    );
  });

  test('keeps references into what it flattened', () => {
    const accept = inputFor(
      advertisedInputSchema({ allOf: [object({ a: integer, b: { $ref: '#/allOf/0/properties/a' } })] }),
    );
    expect(accept({ b: '1' }).value).toEqual({ b: 1 });
  });
});

test('nearest finds slips, and nothing for a stranger', () => {
  const names = ['echo', 'timeout_ms', 'get-weather', 'set-weather'];
  expect(['ehco', 'timeout', 'GetWeather', 'zebra', '', 'x'.repeat(1e6)].map((word) => nearest(word, names))).toEqual([
    ['echo'],
    ['timeout_ms'],
    ['get-weather'],
    [],
    [],
    [],
  ]);
  expect(nearest('set-wether', names, 3)).toEqual(['set-weather', 'get-weather']);
});
