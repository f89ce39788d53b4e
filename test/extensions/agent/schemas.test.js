import { existsSync, readFileSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { describe, expect, test } from 'vitest';
import { DIALECTS } from '../../../src/extensions/agent/dialects/providers.js';
import { declareTools } from '../../../src/extensions/agent/export-tools.js';
import { createRestorer } from '../../../src/extensions/agent/schema/restore.js';
import { checkSchema } from '../../../src/schema/check.js';
import { faultsOf } from './provider-rules.js';

const CORPUS = new URL('../../../../shared/data/tool-schemas.jsonl', import.meta.url);
const MODES = Object.keys(DIALECTS).flatMap((format) =>
  (format === 'gemini' ? [false] : [false, true]).map((strict) => [format, strict]),
);

const text = { type: 'string' };
const object = (properties, required = [], more = {}) => ({ type: 'object', properties, required, ...more });
const toolOf = (written, index = 0) => ({
  name: `t${index}`,
  description: 'A tool.',
  schema: checkSchema(written, 'input').schema,
});
const declare = (format, strict, ...schemas) => declareTools(DIALECTS[format], schemas.map(toolOf), strict);
const parameters = (strict, schema) => declare('openai', strict, schema).tools[0].function.parameters;
const nest = (depth) => (depth === 0 ? text : object({ inner: nest(depth - 1) }, ['inner']));
const doubling = Object.fromEntries(
  Array.from({ length: 40 }, (_, n) => [
    `d${n}`,
    n === 39 ? text : object({ a: { $ref: `#/$defs/d${n + 1}` }, b: { $ref: `#/$defs/d${n + 1}` } }),
  ]),
);

/** Each with an input that it takes. */
const AWKWARD = {
  'no arguments': [{ type: 'object' }, {}],
  'a union at the root': [
    { anyOf: [object({ id: text }, ['id']), object({ email: text }, ['email'])] },
    { email: 'a' },
  ],
  'a bare array and object': [
    object({ list: { type: 'array' }, bag: { type: 'object' } }),
    { list: [1], bag: { a: 1 } },
  ],
  bounds: [
    object({
      n: { type: 'number', exclusiveMinimum: 0, multipleOf: 2 },
      s: { ...text, minLength: 2, pattern: '\\bx' },
    }),
    { n: 2 },
  ],
  choices: [
    object({ n: { enum: [1, 2, 'x', null] }, c: { const: 'k' }, o: { enum: [{ a: 1 }] } }),
    { n: null, c: 'k', o: { a: 1 } },
  ],
  recursion: [
    object({ name: text, parts: { type: 'array', items: { $ref: '#' } } }),
    { parts: [{ parts: [{ name: 'x' }] }] },
  ],
  allOf: [object({ p: { allOf: [object({ a: text }, ['a']), object({ b: text })] } }), { p: { a: '1', b: '2' } }],
  'oneOf beside properties': [
    object({ p: object({ a: text, b: text }, [], { oneOf: [{ required: ['a'] }, { required: ['b'] }] }) }),
    { p: { b: 'x' } },
  ],
  'a tuple': [
    object({ at: { type: 'array', prefixItems: [{ type: 'number' }, text], items: false } }),
    { at: [1, 'x'] },
  ],
  'a map': [object({ env: { type: 'object', additionalProperties: text } }), { env: { A: 'b' } }],
  'a condition': [
    object({
      p: JSON.parse(
        '{"properties":{"k":{}},"if":{"required":["k"]},"then":{"properties":{"x":{}}},"unevaluatedProperties":false}',
      ),
    }),
    { p: { k: 1, x: 2 } },
  ],
  'odd names': [
    object({ $filter: text, 'page[size]': text, 城市: text, 'a-b': text, ['x'.repeat(80)]: text }),
    { $filter: 'x' },
  ],
  'deep nesting': [nest(12), undefined],
  'a long enum': [object({ code: { enum: Array.from({ length: 1001 }, (_, n) => `c${n}`) } }), { code: 'c7' }],
  'references that double': [object({ top: { $ref: '#/$defs/d0' } }, [], { $defs: doubling }), undefined],
};

describe.each(MODES)('%s, strict %s', (format, strict) => {
  test('awkward schemas come out within the rules', () => {
    for (const [name, [schema]] of Object.entries(AWKWARD)) {
      expect(faultsOf(format, declare(format, strict, schema).tools), name).toEqual([]);
    }
  });

  test.skipIf(!existsSync(CORPUS))('so do the schemas of real tools, alone and a hundred to a request', () => {
    const rows = readFileSync(CORPUS, 'utf8').trim().split('\n');
    const tools = rows.map((row, index) => toolOf(JSON.parse(row).input_schema, index));
    expect(tools.filter(({ schema }) => schema)).toHaveLength(300);
    const requests = [...tools.map((tool) => [tool]), ...[0, 100, 200].map((at) => tools.slice(at, at + 100))];
    const exports = requests.map((request) => declareTools(DIALECTS[format], request, strict));
    expect(exports.flatMap((each) => faultsOf(format, each.tools))).toEqual([]);
    // Giving up on strict for every tool would be within the rules too.
    expect(exports.filter(({ warnings }) => warnings.length === 0).length).toBeGreaterThan(200);
  });
});

test('the rules refuse schemas that were not rewritten', () => {
  const raw = (name) => [{ name: 't', description: '', input_schema: AWKWARD[name][0], strict: true }];
  for (const name of ['no arguments', 'a union at the root', 'bounds', 'odd names', 'recursion']) {
    expect(faultsOf('anthropic', raw(name)), name).not.toEqual([]);
  }
});

test('an export that is not strict takes what the original takes', () => {
  const ajv = new Ajv2020({ strict: false });
  for (const [name, [schema, input]] of Object.entries(AWKWARD)) {
    if (input) expect(ajv.validate(parameters(false, schema), input), name).toBe(true);
  }
});

test('strict requires every field, lets null stand for an absent one, and tells what it dropped', () => {
  const schema = object(
    { q: { ...text, minLength: 2 }, unit: { enum: ['c', 'f'], default: 'c' }, n: { type: 'integer' } },
    ['q'],
  );
  expect(parameters(true, schema)).toEqual({
    type: 'object',
    properties: {
      q: { type: 'string', description: '(minLength: 2)' },
      unit: { anyOf: [{ type: 'string', enum: ['c', 'f'] }, { type: 'null' }], description: '(default: "c")' },
      n: { type: ['integer', 'null'] },
    },
    required: ['q', 'unit', 'n'],
    additionalProperties: false,
  });
});

test.each([
  [AWKWARD['a map'][0], 'env takes fields that it does not list'],
  [object({ due: { type: ['string', 'null'] } }), 'due may be null or absent'],
  [object({ any: {} }, ['any']), 'any has no type'],
  [nest(12), 'OpenAI allows 10 levels'],
])('a tool that strict would hobble stays ordinary, with the reason', (schema, reason) => {
  const { tools, warnings } = declare('openai-responses', true, schema);
  expect(tools[0].strict).toBe(false);
  expect(warnings).toEqual([expect.stringContaining(reason)]);
});

test("tools past Anthropic's strict budget are ordinary", () => {
  const { tools, warnings } = declare('anthropic', true, ...Array(22).fill(object({ q: text }, ['q'])));
  expect(tools.filter(({ strict }) => strict)).toHaveLength(20);
  expect(warnings).toEqual(Array(2).fill(expect.stringContaining('allows 20 tools')));
});

test('aliases and nulls are undone at every depth, and only where the export made them', () => {
  const row = { anyOf: [object({ 'max-age': text, note: text }), text] };
  const schema = object({
    $top: text,
    top: text,
    rows: { type: 'array', items: row },
    due: { type: ['string', 'null'] },
    bag: {},
  });
  const shown = declare('gemini', false, schema).tools[0].functionDeclarations[0].parametersJsonSchema;
  expect(Object.keys(shown.properties)).toEqual(['top_2', 'top', 'rows', 'due', 'bag']);
  const written = { top_2: 'a', top: null, rows: [{ max_age: '1', note: null }], due: null, bag: { max_age: null } };
  expect(createRestorer(toolOf(schema).schema)(JSON.stringify(written), 128)).toEqual({
    $top: 'a',
    rows: [{ 'max-age': '1' }],
    due: null,
    bag: { max_age: null },
  });
});

test.each([false, true])('OpenAI is given no pattern with a Unicode class (strict: %s)', (strict) => {
  const fields = { name: { ...text, pattern: '^\\p{L}+$' }, code: { ...text, pattern: '^\\d+$' } };
  const { name, code } = parameters(strict, object(fields, ['name', 'code'])).properties;
  expect([name.pattern, code.pattern]).toEqual([undefined, '^\\d+$']);
});
