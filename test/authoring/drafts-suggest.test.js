import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { applyPatch } from 'diff';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { spliceYaml } from '../../src/authoring/drafts/suggest/splice-yaml.js';
import { suggestSchemas } from '../../src/authoring/drafts/suggest/suggest-schema.js';
import { runCli } from '../support/cli.js';
import { OPERATOR, startProject } from '../support/runtime.js';

const MANIFEST = `# Owned by billing.
id: order
description: Prices an order.   # shown to models
side_effect: false
input_schema:
  type: object
  properties:
    size: { type: string }   # from the menu
    team:
      type: string # who pays
    # free text
    count: { type: number }
    note: { type: string }
    rush: { type: boolean, default: false }
    totals: { type: object }
  required: [size]
# The end.
`;
const CODE = `const PRICES = { small: 1, large: 2 };
module.exports = ({ size, count }) => ({ price: PRICES[size] * count, day: new Date(count * 864e5).toISOString() });`;

const inputOf = (count) => ({
  size: count % 2 ? 'small' : 'large',
  team: count % 3 ? 'falcon' : 'osprey',
  count,
  totals: { intruder: count },
  ...(count % 5 === 0 && { note: `ring 555-01${count}` }),
});

test('suggest-schema tightens from evidence, and keeps private words and comments where they are', async () => {
  const { runtime, call, dir } = await startProject({
    'skillyard.yaml': 'call_log: { payloads: true }',
    'skills/order/skill.yaml': MANIFEST,
    'skills/order/index.js': CODE,
  });
  const skill = runtime.skills.find(OPERATOR, 'order');
  const suggest = (count, record) =>
    suggestSchemas(
      dir,
      skill,
      Array.from({ length: count }, (_, at) => ({ caller: 'one', input: inputOf(at), output: {}, ...record(at) })),
      runtime.settings.limits,
    );
  const inputSchemaFrom = async (...args) => parse((await suggest(...args)).text).input_schema;

  await expect(suggest(500, () => ({ input: inputOf(1) }))).rejects.toThrow('holds 1 different');
  expect((await inputSchemaFrom(30, () => ({}))).properties.size).toEqual({ type: 'string' });
  const fromMany = await inputSchemaFrom(90, (at) => ({ caller: `user${at % 7}` }));
  expect(fromMany.properties.team.enum).toEqual(['falcon', 'osprey']);
  const rare = await inputSchemaFrom(90, (at) => ({ caller: at % 3 ? `user${at % 7}` : 'one' }));
  expect(rare.properties.team).toEqual({ type: 'string' });

  await Promise.all(Array.from({ length: 60 }, (_, at) => call('order', inputOf(at))));
  await call('order', { size: 5 });
  await runtime.close();
  const { status, stdout, stderr } = await runCli(dir, ['suggest-schema', 'order', '--write']);
  expect(status, stderr).toBe(0);
  const after = readFileSync(join(dir, 'skills/order/skill.yaml'), 'utf8');
  expect(applyPatch(MANIFEST, stdout)).toBe(after);
  expect(after.match(/#.*/g)).toEqual(MANIFEST.match(/#.*/g));
  expect(stdout + stderr).not.toMatch(/falcon|osprey|intruder|555/);
  expect(stderr).toContain('From 60 calls');
  expect(stderr).toContain('input_schema.team, input_schema.totals');
  const { input_schema, output_schema } = parse(after);
  expect(input_schema.properties.size.enum).toEqual(['large', 'small']);
  expect(input_schema.required).toEqual(['size', 'team', 'count', 'totals']);
  expect(output_schema).toEqual({
    type: 'object',
    properties: { price: { type: 'number' }, day: { type: 'string', format: 'date-time' } },
    required: ['price', 'day'],
  });
});

test.each([
  ['block', 'a:\n  b:\n    c: 1 # one\n  l:\n  - x\n# last\n'],
  ['flow', 'a: { b: {c: 1,}, l: [x] } # one\n'],
  ['BOM and CRLF', '\ufeffa:\r\n    l:\r\n      - x\r\n    b:\r\n        c: 1\r\n'],
  ['JSON', '{"a": {"b": {"c": 1}, "l": ["x"]}}'],
])('additions fit a file in %s style', (_, text) => {
  const spliced = spliceYaml(text, [
    { path: ['a', 'b', 'd'], value: ['p', 'q: r'] },
    { path: ['a', 'l', 1], value: 'y' },
    { path: ['a', 'e'], value: { f: true } },
    { path: ['g'], value: 2 },
  ]);
  expect(parse(spliced)).toEqual({ a: { b: { c: 1, d: ['p', 'q: r'] }, l: ['x', 'y'], e: { f: true } }, g: 2 });
  expect(/(?<!\r)\n/.test(spliced)).toBe(/(?<!\r)\n/.test(text));
});

test('what an anchor shares is left alone', () => {
  const text = 'a: &shared { c: 1 }\nb: *shared\n';
  expect(
    spliceYaml(
      text,
      ['a', 'b'].map((key) => ({ path: [key, 'd'], value: 1 })),
    ),
  ).toBe(text);
});
