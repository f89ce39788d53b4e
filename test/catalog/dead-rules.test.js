import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { checkManifest } from '../../src/kinds/kinds.js';
import { compileRules } from '../../src/kinds/rules/decide.js';

const input_schema = parse(`
  required: [n, vip]
  properties:
    n: { type: integer, minimum: 0 }
    vip: { type: boolean }
    x: { type: [number, "null"] }
    kind: { enum: [a, b] }
    to: { type: string }
    mixed: { type: [number, string] }
    user: { type: object, properties: { age: { type: number } } }`);

async function check(conditions, match = 'first') {
  const rules = { match, table: conditions.map((when, at) => ({ when, output: at })), default: -1 };
  const text = JSON.stringify({ id: 'a', description: 'A.', input_schema, rules });
  const { manifest, problems } = await checkManifest(Buffer.from(text));
  expect(problems.filter(({ severity }) => severity === 'error')).toEqual([]);
  return { rules: manifest.rules, warnings: problems.map(({ message }) => message) };
}

test.each([
  ['{ x: { minimum: 1 } }, { x: { minimum: 5 }, to: FR }', /^Rule 2 .* rule 1 first/],
  ['{ to: [KP, IR] }, { x: 1 }, { to: IR }', /^Rule 3 .* rule 1 first/],
  ['{ to: { not: FR } }, { to: DE }', /^Rule 2/],
  ['{ x: { exclusiveMaximum: 5 } }, { x: { minimum: 5 } }, { x: [1, 9] }', /^Rule 3 .* rule 1 or 2 first/],
  ['{ n: { maximum: 5 } }, { n: { minimum: 6 } }, { to: FR }', /^Rule 3/],
  ['{ vip: true }, { vip: false }, {}', /^Rule 3/],
  ['{ kind: a }, { kind: { not: b } }', /^Rule 2/],
  ['{ anyOf: [{ to: FR }, { x: 1 }] }, { x: 1, vip: true }', /^Rule 2/],
  ['{ user: { age: { minimum: 1 } } }, { user: { age: 30 } }', /^Rule 2/],
  ['{ to: { pattern: ^F } }, { to: { pattern: ^F } }', /^Rule 2/],
  ['{ x: { minimum: 5, exclusiveMaximum: 5 } }', /^Rule 1 .* no valid input/],
  ['{ allOf: [{ to: FR }, { to: DE }] }', /no valid input/],
  ['{ n: { exclusiveMinimum: 1, exclusiveMaximum: 2 } }', /no valid input/],
  ['{ n: { exclusiveMaximum: 0 } }', /no valid input/],
])('warns of %s', async (table, words) => {
  expect((await check(parse(`[${table}]`))).warnings).toEqual([expect.stringMatching(words)]);
});

test('with match: all, no rule hides another', async () => {
  const { warnings } = await check([{}, { x: 1 }, { x: 1 }, { x: { minimum: 2, maximum: 1 } }], 'all');
  expect(warnings).toEqual([expect.stringMatching(/^Rule 4/)]);
});

test('the last of 2,000 rules is still compared with the first', async () => {
  const bands = Array.from({ length: 1999 }, (_, at) => ({ x: { minimum: at, exclusiveMaximum: at + 1 } }));
  expect((await check([...bands, { x: 0.5 }])).warnings).toEqual([expect.stringMatching(/^Rule 2000 .* rule 1 first/)]);
});

test('no input reaches a rule that it warns of, in random tables', async () => {
  let seed = 7;
  const pick = (items) => items[(seed = (seed * 48271) % 2147483647) % items.length];
  const bound = () => ({ [pick(['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum'])]: pick([1, 2]) });
  const tests = {
    n: () => pick([1, [1, 2], bound(), { multipleOf: 2 }]),
    vip: () => pick([true, false]),
    x: () => pick([null, 1, bound(), { ...bound(), type: ['number', 'null'] }, { type: 'integer' }]),
    to: () => pick(['FR', ['FR', 'DE'], { pattern: '^F' }]),
    mixed: () => pick([1, '1', bound(), { type: 'number' }, { type: 'string' }]),
    user: () => pick([{ age: bound() }, { required: ['age'] }]),
  };
  const values = {
    n: [0, 1, 2, 3],
    vip: [true, false],
    x: [undefined, null, 0.5, 1, 1.5, 2, 3],
    to: [undefined, 'FR', 'DE', 'FI', 'US'],
    mixed: [undefined, 0, 1, 2, 3, '1', '3', 'a'],
    user: [undefined, {}, { age: 0 }, { age: 1 }, { age: 2 }, { age: 3 }],
  };
  let warned = 0;
  for (let round = 0; round < 150; round++) {
    const names = [pick(Object.keys(tests)), pick(Object.keys(tests))];
    const field = (name = pick(names)) => ({ [name]: pick([0, 0, 1]) ? { not: tests[name]() } : tests[name]() });
    const when = (depth) =>
      pick([
        field,
        () => ({ ...field(), ...field() }),
        () => ({ not: { required: [pick(names)] } }),
        () => (depth ? { not: when(depth - 1) } : field()),
        () => (depth ? { [pick(['allOf', 'anyOf', 'oneOf'])]: [when(depth - 1), when(depth - 1)] } : field()),
      ])();
    const { rules, warnings } = await check(Array.from({ length: 6 }, () => when(2)));
    const decide = compileRules(rules);
    const inputs = values[names[0]].flatMap((a) => values[names[1]].map((b) => ({ [names[0]]: a, [names[1]]: b })));
    const reached = inputs.map((input) => decide(JSON.parse(JSON.stringify({ n: 0, vip: true, ...input }))) + 1);
    const dead = warnings.map((message) => Number(/^Rule (\d+)/.exec(message)[1]));
    expect(dead.filter((number) => reached.includes(number))).toEqual([]);
    warned += dead.length;
  }
  expect(warned).toBeGreaterThan(100);
});
