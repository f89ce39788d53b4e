import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { compileOutput } from '../../src/schema/output.js';
import { Patterns } from '../../src/schema/pattern.js';
import { array, inputFor, integer, limits, object, refusal, string } from './schemas.js';

const nest = (levels, wrap, core) => Array.from({ length: levels }).reduce((inner) => wrap(inner), core);
const deep = (levels) => nest(levels - 1, (a) => ({ a }), {});

test('depth is limited exactly, in input, in JSON text inside it and in output', () => {
  const accept = inputFor(object({ a: { type: 'object' } }));
  const cycle = {};
  cycle.a = cycle;
  expect(accept(deep(128)).value).toEqual(deep(128));
  for (const input of [deep(129), deep(100_000), cycle, { a: JSON.stringify(deep(128)) }]) {
    expect(refusal(() => accept(input))).toMatchObject({ code: 'TOO_LARGE', details: { limit: 'limits.depth' } });
  }
  compileOutput(undefined)(deep(128), limits);
  expect(refusal(() => compileOutput(undefined)(deep(129), limits)).code).toBe('TOO_LARGE');
});

test('size is limited in bytes, even where parts are shared or defaults add to it', () => {
  const accept = inputFor({ type: 'object' }, { input_bytes: 20 });
  expect(accept({ a: '天气天气' }).json).toHaveLength(12);
  expect(() => accept({ a: '天气天气!' })).toThrow('limits.input_bytes');
  expect(() => accept(nest(60, (a) => ({ a, b: a }), {}))).toThrow('limits.input_bytes');
  const rows = inputFor(object({ a: array(object({ text: { default: 'x'.repeat(100_000) } })) }));
  expect(() => rows({ a: Array.from({ length: 10_000 }, () => ({})) })).toThrow('limits.input_bytes');
});

test('recursive unions are validated, repaired and explained at full depth', () => {
  const node = (kind) =>
    object({ next: { $ref: '#/$defs/node' }, n: integer, kind: { const: kind } }, { required: ['kind'] });
  const accept = inputFor(
    object({ tree: { $ref: '#/$defs/node' } }, { $defs: { node: { anyOf: ['a', 'b', 'c'].map(node) } } }),
  );
  const tree = (n, kind) => ({ tree: nest(120, (next) => ({ next, n, kind: 'c' }), { kind }) });
  expect(accept(tree('1', 'C')).value).toEqual(tree(1, 'c'));
  expect(() => accept(tree('1', 'z'))).toThrow('kind = "a"');
});

test('a chain of references that doubles at each link ends', () => {
  const $defs = { 60: integer };
  for (let link = 0; link < 60; link++)
    $defs[link] = { anyOf: [{ $ref: `#/$defs/${link + 1}` }, { $ref: `#/$defs/${link + 1}` }] };
  const accept = inputFor(object({ a: { $ref: '#/$defs/0' } }, { $defs }));
  expect(accept({ a: '1' }).value).toEqual({ a: 1 });
  expect(refusal(() => accept({ a: {} })).code).toBe('INVALID_INPUT');
});

test('uniqueItems copes with a long list', () => {
  const accept = inputFor(object({ a: { uniqueItems: true } }));
  const a = Array.from({ length: 100_000 }, (_, id) => ({ id, x: 1 }));
  expect(accept({ a }).value.a).toHaveLength(a.length);
  expect(() => accept({ a: [...a, { x: 1, id: 5 }] })).toThrow('no item twice');
});

test('no pattern or format hangs, and each pattern is its own', () => {
  const text = `${'a'.repeat(100)}!`;
  for (const schema of [
    { pattern: '^(a+)+$' },
    { pattern: '^(?=(a+)+$)' },
    { pattern: '^(a+)+\\1$' },
    { format: 'email' },
    { format: 'url' },
  ]) {
    expect(refusal(() => inputFor(object({ a: schema }))({ a: text })).code).toBe('INVALID_INPUT');
  }
  const keyed = inputFor({ patternProperties: { '^(a+)+$': integer, '!$': string } });
  expect(keyed({ [text]: 'x', aa: '1' }).value).toEqual({ [text]: 'x', aa: 1 });
  const uri = `data:text/plain,${'a%20'.repeat(500_000)}`;
  expect(inputFor(object({ uri: { format: 'uri' } }))({ uri }).value.uri).toBe(uri);
});

test.each([
  '^(?=.*\\d)(?!.*\\s).{3,}$',
  '^(?!a)b|1',
  '^(?=a|1)',
  '^\\S+$',
  '^[\\s\\S]$',
  '^[^\\s]+$',
  '^.$',
  '^[^]$',
  '^\\u00e9',
  '^\\p{L}+$',
  '(?<=a)b',
  '(?<x>a)\\k<x>',
  'b$',
  '^[\\w.-]+$',
  '^[\\]|(]',
])('%s means what it does in JavaScript', (source) => {
  const texts = ['', 'ab', 'aa', 'a1b', 'a1 b', '1', 'b\n', '\r', '\u00a0', 'é', '😀', 'a.b-c', ']'];
  const pattern = new Patterns().get(source);
  expect(texts.filter((text) => pattern.test(text))).toEqual(
    texts.filter((text) => new RegExp(source, 'u').test(text)),
  );
});

test('two schemas may have one $id', () => {
  const withId = (n) =>
    inputFor(object({ n: { $ref: 'https://example.com/s#/$defs/n' } }, { $id: 'https://example.com/s', $defs: { n } }));
  expect([withId(integer), withId(string)].map((accept) => accept({ n: '1' }).value.n)).toEqual([1, '1']);
});

test('a plain schema loads no library, and a compiled one can be collected', () => {
  const program = `
    import { createRequire } from 'node:module';
    import { compileInput } from '${new URL('../../dist/schema/input.js', import.meta.url).href}';
    const loaded = () => Object.keys(createRequire(import.meta.url).cache).some((file) => /node_modules.(ajv|re2js)/.test(file));
    const use = (n) => (compileInput({ properties: { n } })({ n: '1' }, ${JSON.stringify(limits)}), new WeakRef(n));
    use({ type: 'integer' });
    const early = loaded();
    const held = use({ type: 'integer', minimum: 0 });
    await new Promise(setImmediate);
    gc();
    console.log(early, loaded(), held.deref());`;
  const printed = execFileSync(process.execPath, ['--expose-gc', '--input-type=module', '-e', program], {
    encoding: 'utf8',
    env: {},
  });
  expect(printed).toBe('false true undefined\n');
});
