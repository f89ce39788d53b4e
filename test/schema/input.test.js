import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { array, boolean, inputFor, integer, object, refusal, string } from './schemas.js';

const number = { type: 'number' };
const field = (schema, value, more) => inputFor(object({ a: schema }, more))({ a: value });
const either = (...anyOf) => ({ anyOf });

describe('repair', () => {
  test.each([
    [integer, '8000', 8000],
    [number, '-1.50', -1.5],
    [number, '6.02e23', 6.02e23],
    [boolean, 'false', false],
    [{ enum: ['Celsius', 'Kelvin'] }, 'celsius', 'Celsius'],
    [{ enum: [1, 2] }, '2', 2],
    [object({ n: integer }), '{"n":"1"}', { n: 1 }],
    [array(integer), '[1,"2"]', [1, 2]],
    [{ prefixItems: [string, integer] }, ['1', '2'], ['1', 2]],
    [{ additionalProperties: boolean }, { x: 'true' }, { x: true }],
    [{ patternProperties: { '^n': integer } }, { n1: '1', s: '1' }, { n1: 1, s: '1' }],
    [{ allOf: [object({ x: integer }), object({ y: boolean })] }, { x: '1', y: 'true' }, { x: 1, y: true }],
    [either(integer, { type: 'null' }), '3', 3],
    [either(object({ n: integer }), { type: 'null' }), '{"n":"3"}', { n: 3 }],
    [object({ dry_run: boolean }), { 'Dry-Run': true }, { dry_run: true }],
    [object({ page: integer }), { page: null }, {}],
    [
      JSON.parse('{"if":{"required":["k"]},"then":{"properties":{"n":{"type":"integer"}}}}'),
      { k: 1, n: '2' },
      { k: 1, n: 2 },
    ],
  ])('%j reads %j', (schema, given, read) => {
    const { value, json, repairs } = field(schema, given);
    expect(value).toEqual({ a: read });
    expect(JSON.parse(json)).toEqual(value);
    expect(repairs.length).toBeGreaterThan(0);
  });

  test.each([
    ...['', '8k', '1.5', '007', '0x10', ' 8', 'null'].map((text) => [integer, text]),
    ...['1e999', '1e-999', '0.1234567890123456789012', 'NaN'].map((text) => [number, text]),
    ...['no', '0', 'False', 0].map((value) => [boolean, value]),
    [string, 5],
    [array(string), 'one'],
    [object({}), '{"cut":'],
    [{ enum: ['mb', 'MB'] }, 'Mb'],
    [array(integer), [null]],
    [either(object({ x: integer }), object({ y: integer })), { x: '1', y: '2' }],
  ])('%j refuses %j', (schema, given) => {
    expect(refusal(() => field(schema, given))).toMatchObject({ code: 'INVALID_INPUT' });
  });

  test.each([
    [{ type: ['integer', 'string'] }, '8000'],
    [either(string, object({})), '{}'],
    [{ type: ['integer', 'null'] }, null],
    [{ type: 'string', format: 'date' }, '2025-01-31'],
    [{ multipleOf: 0.01 }, 19.99],
    [{ enum: [{ valueOf: 1 }] }, { valueOf: 1 }],
  ])('%j leaves %j alone', (schema, given) => {
    expect(field(schema, given)).toMatchObject({ value: { a: given }, repairs: undefined });
  });

  test('follows references to the branch that a tag chooses, and says where it repaired', () => {
    const kind = (tag, size) => object({ kind: { const: tag }, size }, { required: ['kind', 'size'] });
    const schema = array({ oneOf: [{ $ref: '#/$defs/box' }, kind('flag', boolean)] });
    const { value, repairs } = field(schema, [{ kind: 'BOX', size: '2' }], { $defs: { box: kind('box', integer) } });
    expect(value.a).toEqual([{ kind: 'box', size: 2 }]);
    expect(repairs.map(({ path }) => path)).toEqual(['a[0].kind', 'a[0].size']);
  });

  test('does not choose between two spellings of one key', () => {
    const accept = inputFor(object({ dry_run: boolean }));
    expect(() => accept({ dryRun: true, DRY_RUN: false })).toThrow('not a known field');
    expect(() => accept({ dryRun: true, dry_run: false })).toThrow('dryRun is not a known field');
  });
});

describe('defaults', () => {
  test('are filled in at any depth, without a repair, and never shared', () => {
    const options = object({ n: { ...integer, default: 1 } }, { default: {} });
    const accept = inputFor(object({ options, tags: { default: [] }, bad: { ...string, default: null } }));
    accept({}).value.tags.push('x');
    expect(accept({})).toMatchObject({ json: '{"options":{"n":1},"tags":[]}', repairs: undefined });
  });

  test('stand in for a required field, but never make a valid input invalid', () => {
    expect(inputFor(object({ n: { default: 1 } }, { required: ['n'] }))({}).value).toEqual({ n: 1 });
    const oneOf = [{ required: ['id'] }, { required: ['name'] }];
    const accept = inputFor(object({ id: integer, name: { default: 'x' }, n: { default: 1 } }, { oneOf }));
    expect(accept({ id: 1 }).value).toEqual({ id: 1, n: 1 });
  });

  test('end in a schema that contains itself', () => {
    expect(inputFor(object({ next: { $ref: '#', default: {} } }))({}).value).toEqual({ next: {} });
  });
});

describe('errors', () => {
  test('name each field, what was expected and what came', () => {
    const schema = object({ q: string, port: { ...integer, maximum: 9 }, dry_run: boolean }, { required: ['q'] });
    const error = refusal(() => inputFor(schema)({ port: '10', dry_rnu: true }));
    expect(error.message).toBe(
      'Invalid input: dry_rnu is not a known field. Did you mean "dry_run"? q is required (a string). port must be <= 9, but got 10.',
    );
    expect(error.details.problems.map(({ path }) => path)).toEqual(['dry_rnu', 'q', 'port']);
  });

  test('stay short, however much is wrong', () => {
    const error = refusal(() => field(array(integer), Array(50_000).fill('x'.repeat(100))));
    expect(error.details.problems).toHaveLength(10);
    expect(error.message.length).toBeLessThan(2000);
  });

  test('cover undeclared keys only where the root lists its fields and is silent about others', () => {
    const refuses = (schema) => refusal(() => inputFor(schema)({ other: 1 })) !== undefined;
    expect([object({}), { allOf: [object({ a: string })] }, either(object({ a: string }))].map(refuses)).toEqual([
      true,
      true,
      true,
    ]);
    const open = [
      { type: 'object' },
      object({}, { additionalProperties: true }),
      object({}, { patternProperties: { '^o': {} } }),
    ];
    expect(open.map(refuses)).toEqual([false, false, false]);
  });
});

describe('what callers pass', () => {
  const accept = inputFor({ type: 'object' });

  test('may be nothing, or JSON text, but not text that was cut off', () => {
    for (const nothing of [undefined, null, '', ' \n']) expect(accept(nothing).json).toBe('{}');
    expect(accept('\ufeff{"a":1}\r\n').value).toEqual({ a: 1 });
    for (const bad of ['{"a":', '[]', 5]) expect(refusal(() => accept(bad)).code).toBe('INVALID_INPUT');
  });

  test('is validated as JSON says it', () => {
    let reads = 0;
    const input = {
      at: new Date(0),
      gone: undefined,
      n: 5n,
      get count() {
        return ++reads;
      },
    };
    const { value, json } = accept(input);
    expect(value).toStrictEqual({ at: '1970-01-01T00:00:00.000Z', n: 5, count: 1 });
    expect(JSON.parse(json)).toStrictEqual(value);
  });

  test.each([[NaN], [Infinity], [2n ** 60n], [new Map()], [new Date(NaN)], [() => 1]])('may not hold %s', (value) => {
    expect(refusal(() => accept({ a: [value] })).details.problems).toMatchObject([{ path: 'a[0]' }]);
  });

  test('keeps __proto__ as data', () => {
    const schema = object({ n: integer, d: { default: 1 } }, { additionalProperties: object({ x: integer }) });
    const { value, json } = inputFor(schema)('{"__proto__":{"x":"1"},"N":"2"}');
    expect(json).toBe('{"__proto__":{"x":1},"n":2,"d":1}');
    expect(value.x).toBeUndefined();
  });

  test('may hold a large quantity, but no integer that may have been rounded', () => {
    const id = JSON.parse('9007199254740993');
    for (const [schema, value] of [
      [integer, id],
      [number, id],
      [{}, id],
      [integer, 1e30],
      [integer, '9007199254740993'],
      [array({}), '[9007199254740993]'],
      [array({}), '["a\\"", -100000000000000000000001]'],
      [array(number), '[1000000000000000001]'],
    ]) {
      expect(() => field(schema, value)).toThrow('send it as a string');
    }
    const kept = '["100000000000000000000001", 100000000000000000000000, 0.100000000000000000000001]';
    expect(field(array({}), kept).value.a).toEqual(JSON.parse(kept));
    for (const value of [6.02e23, 1e18, 2 ** 53 - 1, Math.PI * 1e30]) expect(field(number, value).value.a).toBe(value);
  });
});

describe('for any schema and value', () => {
  const leaves = [
    [string, fc.string()],
    [integer, fc.integer()],
    [boolean, fc.boolean()],
    [{ enum: ['On', 'Off'] }, fc.constantFrom('On', 'Off')],
  ];
  const { pair } = fc.letrec((tie) => ({
    pair: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(...leaves),
      tie('pair').map(([schema, values]) => [array(schema), fc.array(values, { maxLength: 3 })]),
      fc
        .tuple(tie('pair'), tie('pair'))
        .map(([x, y]) => [
          object({ x: x[0], y: y[0] }, { required: ['x'] }),
          fc.record({ x: x[1], y: y[1] }, { requiredKeys: ['x'] }),
        ]),
      fc.tuple(tie('pair'), tie('pair')).map(([x, y]) => [either(x[0], y[0]), fc.oneof(x[1], y[1])]),
    ),
  }));
  const cases = pair.chain(([schema, values]) => fc.tuple(fc.constant(schema), values));
  const runs = { seed: 7, numRuns: 300 };

  test('a valid value never changes', () => {
    fc.assert(
      fc.property(cases, ([schema, a]) => {
        expect(field(schema, a)).toMatchObject({ json: JSON.stringify({ a }), repairs: undefined });
      }),
      runs,
    );
  });

  test('a repaired value is valid, and the original is untouched', () => {
    let repaired = 0;
    fc.assert(
      fc.property(cases, ([schema, valid]) => {
        const text = JSON.stringify(valid, (_key, value) =>
          typeof value === 'object' ? value : String(value).toLowerCase(),
        );
        const given = JSON.parse(text);
        let result;
        const error = refusal(() => (result = field(schema, given)));
        expect(JSON.stringify(given)).toBe(text);
        if (error) return expect(error.code).toBe('INVALID_INPUT');
        if (result.repairs) repaired++;
        expect(field(schema, result.value.a).repairs).toBeUndefined();
      }),
      runs,
    );
    expect(repaired).toBeGreaterThan(100);
  });
});
