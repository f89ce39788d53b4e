import { describe, expect, test } from 'vitest';
import { checkWorkflow } from '../../../src/kinds/workflow/check/check-workflow.js';
import { readWorkflow } from '../../../src/kinds/workflow/check/read-workflow.js';
import { Evaluator } from '../../../src/schema/expressions/evaluator.js';

const object = (properties, required = []) => ({ type: 'object', properties, required });
const [NUMBER, STRING] = [{ type: 'number' }, { type: 'string' }];
const said = (findings) => findings.map((f) => `${f.severity} ${f.path.join('.')}: ${f.message} ${f.fix ?? ''}`);
const step = (id, more) => ({ id, skill: 'any', ...more });

describe('reading', () => {
  test('finds needs and dependencies, and gives plain JSON', () => {
    const { workflow, dependencies, findings } = readWorkflow({
      steps: [
        step('a', { input: { x: '${input.list[?id == $.steps.b.id].steps}' } }),
        step('b', { skill: ' pay@^1 ', compensate: { skill: 'refund', input: { id: '${steps.b.id}' } } }),
        step('c', { after: 'b', if: '${steps | a}\n', input: { text: 'a $${steps.d} b' } }),
      ],
    });
    expect(findings).toEqual([]);
    expect(workflow.steps.map(({ needs }) => needs)).toEqual([['b'], [], ['b', 'a']]);
    expect(workflow.output).toBe('${steps.c}');
    expect(dependencies).toEqual(['any', 'pay@^1', 'refund']);
    expect(JSON.parse(JSON.stringify(workflow))).toStrictEqual(workflow);
  });

  const using = (text) => [step('place'), step('b', { input: { x: text } })];
  test.each([
    [[], /steps: .*list of 1 to 500/],
    [['geocode'], /steps.0: A step is a map/],
    [[step('get-place')], /steps.0.id: .*letters, digits and _/],
    [[step('a'), step('a')], /steps.1.id: Two steps/],
    [[{ id: 'a' }], /"skill" is missing/],
    [[step('a', { foreach: [] })], /steps.0.foreach: .*Did you mean "for_each"/],
    [[step('a', { optional: 'yes' })], /true or false/],
    [[step('a', { if: 'input.n' })], /inside \$\{/],
    [[step('a', { if: '${input.n} > 3' })], /text outside/],
    [[step('a', { concurrency: 2 })], /has none/],
    [[step('a', { compensate: { skill: 'x', inptu: {} } })], /compensate.inptu: .*"input"/],
    [[step('a', { after: ['b'] }), step('b', { if: '${steps.a}' })], /a → b → a/],
    [[step('a', { after: ['z'] })], /no step "z"/],
    [using('${steps.plcae.lat}'), /steps.1.input.x: .*Did you mean "place"/],
    [using('${item}'), /no "item"/],
    [using('${input.a == true}'), /backticks/],
    [using('${input.n > 3}'), /backticks/],
    [using('${input.n'), /never closed/],
    [using('${}'), /ends too early/],
    [using('${lenght(input)}'), /Did you mean length/],
    [using('${join(input.a)}'), /takes 2 arguments/],
    [using('${keys(steps)}'), /Name each one/],
    [using(`\${${'('.repeat(3000)}}`), /at most 2000/],
  ])('refuses case %#', (steps, message) => {
    const { workflow, findings } = readWorkflow({ steps, output: {} });
    expect(workflow).toBeUndefined();
    expect(said(findings)).toEqual([expect.stringMatching(message)]);
  });
});

describe('checking', () => {
  const node = object({ name: STRING, children: { type: 'array', items: { $ref: '#/$defs/node' } } });
  const tree = { $ref: '#/$defs/node', $defs: { node } };
  const found = {
    lat: NUMBER,
    kind: { enum: ['city', 'village'] },
    streets: { type: 'array', items: object({ name: STRING, length: NUMBER }) },
    either: { anyOf: [object({ a: NUMBER }), object({ b: STRING })] },
    extra: { type: 'object' },
    tree: { $ref: '#/$defs/node' },
  };
  const wanted = { ...found, text: STRING, flag: { type: 'boolean' }, names: { type: 'array', items: STRING } };
  const skills = {
    find: { id: 'find', input_schema: {}, output_schema: { ...object(found), $defs: tree.$defs } },
    use: { id: 'use', input_schema: { ...object(wanted, ['lat']), $defs: tree.$defs } },
  };
  function check(input, { first, second, output = {}, output_schema } = {}) {
    const steps = [
      { id: 'a', skill: 'find', ...first },
      { id: 'b', skill: 'use', input: { lat: 1, ...input }, ...second },
    ];
    const { workflow, findings } = readWorkflow({ steps, output });
    expect(findings).toEqual([]);
    return said(
      checkWorkflow({ workflow, input_schema: object({ city: STRING }), output_schema }, (ref) => skills[ref]),
    );
  }

  test.each([
    { text: '${steps.a.lat}', lat: '${input.city}' },
    { names: '${steps.a.streets[?length > `5`].name}' },
    { names: '${map(&name, sort_by(steps.a.streets, &length))}' },
    { text: '${steps.a.streets[0].name | [0:2]}', lat: '${sum(steps.a.streets[].length) / `2`}' },
    { lat: '${steps.a.either.a}', text: '${steps.a.extra.anything.at.all}' },
    { tree: '${steps.a.tree}', text: '${steps.a.tree.children[0].children[1].name}' },
    { flag: "${let $k = steps.a.kind in $k == 'city'}", kind: 'City', text: null },
  ])('accepts %j', (input) => expect(check(input)).toEqual([]));

  test.each([
    [{ lat: '${steps.a.lta}' }, /error steps.1.input.lat: .*Did you mean "lat"/],
    [{ text: 'in ${input.cty}' }, /Did you mean "city"/],
    [{ names: '${steps.a.streets[*].nmae}' }, /Did you mean "name"/],
    [{ names: '${steps.a.streets[?lenght > `1`].name}' }, /Did you mean "length"/],
    [{ text: '${max_by(steps.a.streets, &size).name}' }, /no "size"/],
    [{ text: '${steps.a.tree.children[0].nam}' }, /Did you mean "name"/],
    [{ text: '${steps.a.either.c}' }, /no "c"/],
    [{ text: '${steps.a.streets.name}' }, /an array has no field "name"/],
    [{ lat: '${steps.a.streets}' }, /must be a number, and this is an array/],
    [{ names: '${steps.a.streets}' }, /"names\[0\]" must be a string/],
    [{ flag: '${steps.a.lat}' }, /must be a boolean/],
    [{ lat: 'north' }, /does not allow "north"/],
    [{ lat: '${steps.a.kind}' }, /does not allow "city"/],
    [{ txet: 'x' }, /steps.1.input.txet: .*Did you mean "text"/],
    [{ flag: "${steps.a.kind == 'cty'}" }, /never equals "cty"/],
    [{ flag: '${input.city > `1`}' }, /works on numbers/],
    [{ text: '${upper(steps.a.lat)}' }, /argument 1 of upper\(\) must be a string/],
  ])('refuses %j', (input, message) => expect(check(input)[0]).toMatch(message));

  test('follows items, compensations, optional steps and the output', () => {
    expect(check({}, { second: { input: {} } })).toEqual([expect.stringMatching(/"lat" is required/)]);
    expect(check({ lat: '${item.len}' }, { second: { for_each: '${steps.a.streets}' } })[0]).toMatch(/no "len"/);
    expect(check({}, { second: { for_each: '${steps.a.lat}' } })[0]).toMatch(/for_each: .*needs an array/);
    const compensate = { skill: 'use', input: { lat: '${steps.a.lta}' } };
    expect(check({}, { first: { compensate } })[0]).toMatch(/steps.0.compensate.input.lat/);
    expect(check({ lat: '${steps.a.lat}' }, { first: { optional: true } })[0]).toMatch(/^warning.*"a" fails/);
    expect(check({ lat: '${not_null(steps.a.lat, `0`)}' }, { first: { optional: true } })).toEqual([]);
    expect(check({}, { output: '${steps.b.x}' })[0]).toMatch(/^warning.*"use" has no output_schema/);
    const output_schema = object({ n: NUMBER });
    expect(check({}, { output: { n: '${steps.a.tree}' }, output_schema })[0]).toMatch(/error output.n: .*a number/);
  });
});

describe('evaluating', () => {
  const evaluator = new Evaluator();
  const input = { n: 0, list: [10, 9, 1], text: ' a-a ', many: Array.from({ length: 5000 }, (_, index) => index) };
  const fill = (written) => evaluator.compile(written)({ input });

  test.each([
    ['${input.list}', [10, 9, 1]],
    ['n=${input.n} ${input.list} $${x}', 'n=0 [10,9,1] ${x}'],
    ["${ {a: '}'} }", { a: '}' }],
    ['id-${input.absent}', null],
    ['${input.constructor}', null],
    ['${sort(input.list)}', [1, 9, 10]],
    ['${trim(input.text)}', 'a-a'],
    ["${replace(input.text, 'a', 'aa', `1000000000`)}", ' aa-aa '],
    ['${let $a = input.n in let $b = `2` in [$a, $b]}', [0, 2]],
    ['${length(input.many[?@ < length($.input.many)])}', 5000],
  ])('%s', (written, value) => expect(fill(written)).toEqual(value));

  test.each([
    `input.n${' | [@, @]'.repeat(60)}`,
    `input.n${' | [@, @]'.repeat(60)} | to_string(@)`,
    `input.n${' | [@, @][]'.repeat(60)}`,
    `[input.n${' | [@, @]'.repeat(40)}, input.n${' | [@, @]'.repeat(40)}] | [0] == [1]`,
    `input.text${" | join('', [@, @])".repeat(60)}`,
    "pad_left('a', `500000000`)",
    'let $all = input.many in length($all[*].[$all[*].[@]])',
  ])('refuses costly expression %#, and works afterwards', (source) => {
    expect(() => fill(`\${${source}}`)).toThrow(expect.objectContaining({ code: 'TOO_LARGE' }));
    expect(fill('${input.n}')).toBe(0);
  });
});
