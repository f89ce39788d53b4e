import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkManifest } from '../../src/kinds/kinds.js';
import { compileRules } from '../../src/kinds/rules/decide.js';
import { makeProject, ROOT } from '../support/project.js';
import { OPERATOR, openProject } from '../support/runtime.js';

const HEAD = `id: a
description: A.
input_schema: { properties: { amount: { type: [number, "null"] }, type: { enum: [card, wire] }, tags: { type: array }, customer: { properties: { tier: { type: string } } } } }
`;
const check = (text) => checkManifest(Buffer.from(HEAD + text));
async function tableOf(text) {
  const { manifest, problems } = await check(text);
  expect(problems).toEqual([]);
  return compileRules(manifest.rules);
}

test.each([
  ['{ amount: { minimum: 10 } }', [{ amount: 10 }], [{ amount: 9 }, {}, { amount: null }]],
  ['{ type: object, properties: { amount: { minimum: 10 } } }', [{ amount: 10 }], [{}, { amount: null }]],
  ['{ type: card, amount: [1, 2] }', [{ type: 'card', amount: 2 }], [{ type: 'card' }, { type: 'wire', amount: 2 }]],
  ['{ type: { not: card } }', [{ type: 'wire' }], [{ type: 'card' }, {}]],
  ['{ not: { type: card } }', [{ type: 'wire' }], [{ type: 'card' }, {}]],
  ['{ not: { customer: { tier: gold } } }', [{ customer: { tier: 'x' } }], [{ customer: {} }, { customer: 1 }, {}]],
  ['{ not: { required: [amount] } }', [{}], [{ amount: 1 }]],
  ['{ anyOf: [{ type: wire }, { amount: 5 }] }', [{ type: 'wire' }, { amount: 5 }], [{}]],
  ['{ customer: { tier: { pattern: ^g } } }', [{ customer: { tier: 'gold' } }], [{ customer: {} }, { customer: 'g' }]],
  ['{ tags: { contains: vip } }', [{ tags: ['a', 'vip'] }], [{ tags: [] }, {}]],
])('%s matches only what it says', async (when, matching, others) => {
  const decide = await tableOf(`rules: { table: [{ when: ${when}, output: true }], default: false }`);
  expect(matching.filter((input) => !decide(input))).toEqual([]);
  expect(others.filter((input) => decide(input))).toEqual([]);
});

test('gives the first match or all of them, as copies', async () => {
  const table = '[{ when: { amount: { minimum: 5 } }, output: [big] }, { when: { type: wire }, output: null }]';
  const first = await tableOf(`rules: ${table}`);
  first({ amount: 5 }).push('changed');
  expect(first({ amount: 5, type: 'wire' })).toEqual(['big']);
  expect(first({ type: 'wire' })).toBeNull();
  expect(() => first({})).toThrow(/No rule matches/);
  const all = await tableOf(`rules: { match: all, table: ${table} }`);
  expect([all({ amount: 5, type: 'wire' }), all({})]).toEqual([[['big'], null], []]);
  expect((await tableOf(`rules: { match: all, table: ${table}, default: none }`))({})).toEqual(['none']);
});

const rule = (when) => `rules:\n  - output: 1\n    when:\n      ${when}`;
test.each([
  [rule('amout: 5'), 7, /"amout".*Did you mean "amount"/],
  [rule('properties: { amout: { const: 5 } }'), 7, /Did you mean "amount"/],
  [rule('customer:\n        teir: gold'), 8, /Did you mean "tier"/],
  [rule('customer.tier: gold'), 7, /Did you mean|Nest it/],
  [rule('amount: { minimun: 5 }'), 7, /Did you mean "minimum"/],
  [rule('amount: { minimum: lots }'), 7, /minimum/],
  [rule('amount: { pattern: a }'), 7, /never allows/],
  [rule('amount: "> 5"'), 7, /never allows "> 5"/],
  [rule('type: crad'), 7, /never allows "crad"/],
  [rule('required: [amout]'), 7, /Did you mean "amount"/],
  [rule('description: x'), 7, /neither a field/],
  ['rules:\n  - when: { amount: 1 }', 5, /output" is missing/],
  ['rules: []', 4, /no rules/],
  ['rules:', 4, /table" is missing/],
  ['output_schema: { enum: [a] }\nrules:\n  table:\n    - output: a\n  default: b', 8, /breaks output_schema/],
  ['output_schema: { items: { enum: [a] } }\nrules:\n  match: all\n  table:\n    - output: b', 8, /breaks/],
  ['output_schema: { type: object }\nrules: { match: all, table: [{ output: {} }] }', 4, /returns a list/],
])('refuses %j', async (text, line, words) => {
  const { manifest, problems } = await check(text);
  expect(manifest).toBeUndefined();
  expect(problems[0]).toMatchObject({ severity: 'error', line });
  expect(`${problems[0].message} ${problems[0].fix}`).toMatch(words);
});

test('warns of rules that can never apply', async () => {
  const { problems } = await check('rules:\n  - output: 1\n  - { when: { amount: 1 }, output: 2 }');
  expect(problems).toMatchObject([{ severity: 'warning', line: 5 }]);
});

test('the examples without code answer through the call path', async () => {
  const dir = makeProject();
  for (const id of ['payment-risk', 'incident-review']) {
    cpSync(join(ROOT, 'examples/skills', id), join(dir, 'skills', id), { recursive: true });
  }
  const { runtime, call } = await openProject(dir, { longLived: false });
  expect(await runtime.skills.check(OPERATOR)).toEqual({ checked: 2, problems: [] });
  const { examples, side_effect } = await runtime.skills.show(OPERATOR, 'payment-risk');
  expect([examples.length, side_effect]).toEqual([4, false]);
  for (const { input, output } of examples)
    expect(await call('payment-risk', input)).toMatchObject({ output, attempts: 1 });
  expect((await call('payment-risk', { amount: '10000' })).output.risk).toBe('high');
  await runtime.releases.promote(OPERATOR, 'payment-risk@1.0.0');
  const { files } = (await call('incident-review')).output;
  expect((await call('incident-review', { file: files[0] })).output.text).toContain('## Follow-ups');
});
