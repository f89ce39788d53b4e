import { describe, expect, test } from 'vitest';
import { checkYaml } from '../../src/catalog/manifest/check-manifest.js';
import { checkCommands } from '../../src/extensions/chat/commands/config/check-commands.js';
import { fitCommand } from '../../src/extensions/chat/commands/config/fit-command.js';
import { commandIn } from '../../src/extensions/chat/platforms/feishu/message-text.js';
import { KINDS } from '../../src/kinds/kinds.js';
import { compileRules } from '../../src/kinds/rules/decide.js';
import { Evaluator } from '../../src/schema/expressions/evaluator.js';
import { startMock } from '../support/mock-server.js';
import { startYard } from '../support/yard.js';

const BIG = '1917043659912705297';
const TYPED = ['01234', '3.10', '+4700000000', BIG, '1e3', '0x1F', '1.0', 'True', '17'];
const TEXT = 'input_schema: { properties: { text: { type: string } } }';

const yaml = (id, rest) => `id: ${id}\ndescription: The ${id} skill of a test.\n${rest}\n`;
const file = (id, rest) => ({ [`skills/${id}/skill.yaml`]: yaml(id, rest) });
const check = (rest, id = 'one') => checkYaml(KINDS, Buffer.from(yaml(id, rest)));
const evaluate = (source, scope = {}) => new Evaluator().compile(`\${${source}}`)(scope);

describe('text that YAML reads as a number', () => {
  test('reaches steps, compensations, outputs and requests as it was typed', async () => {
    const seen = [];
    const { url, host } = await startMock(async (request, response) => {
      const body = Buffer.concat(await request.toArray()).toString();
      seen.push(request.url === '/note' ? JSON.parse(body) : `${request.url} ${body}`);
      response.writeHead(request.url === '/fail' ? 400 : 200, { 'content-type': 'application/json' }).end('{}');
    });
    const http = (id, keys, more = '') =>
      file(
        id,
        `${more}\nnetwork_policy: { allowed_hosts: ["${host}"] }\nhttp: { method: POST, url: "${url}/${id}", ${keys} }`,
      );
    const { yard } = await startYard(
      http(
        'note',
        'json: "${input}"',
        'input_schema: { properties: { text: { type: string }, size: { type: number } } }',
      ),
      http('fail', 'json: {}'),
      http('form', 'query: { ids: [007, 3.10] }, form: { zip: 01234, v: 3.10 }'),
      http('set', 'json: { zip: 01234, v: "${config.v}", n: 1.0 }', 'config_schema: { v: { type: string } }'),
      { 'skillyard.yaml': 'skills: { set: { config: { v: 3.10 } } }' },
      file(
        'flow',
        `x-shared: &shared { text: 2.50, size: 2.50 }
output_schema: { properties: { version: { type: string }, size: { type: number } } }
output: { version: 3.10, size: 3.10 }
steps:
${TYPED.map((text, at) => `  - { id: s${at}, skill: note, timeout_ms: "20000", input: { text: ${text} } }`).join('\n')}
  - { id: merged, skill: note, input: { <<: *shared } }
  - id: each
    skill: note
    concurrency: "1"
    for_each: [3.9, 3.10]
    input: { text: "v\${item}", size: "\${item * \`2\`}" }`,
      ),
      file(
        'undone',
        'steps:\n  - { id: a, skill: note, compensate: { skill: note, input: { text: 1.20 } } }\n  - { id: b, skill: fail }',
      ),
    );
    expect(await yard.call('flow', {})).toMatchObject({ output: { version: '3.10', size: 3.1 } });
    expect(seen.splice(0)).toEqual([
      ...TYPED.map((text) => ({ text })),
      { text: '2.50', size: 2.5 },
      { text: 'v3.9', size: 7.8 },
      { text: 'v3.10', size: 6.2 },
    ]);
    for (const id of ['undone', 'form', 'set']) await yard.call(id, {});
    expect(seen.slice(2)).toEqual([
      { text: '1.20' },
      '/form?ids=007&ids=3.10 zip=01234&v=3.10',
      '/set {"zip":"01234","v":"3.10","n":1}',
    ]);
  });

  test.each(TYPED)('%s stays in defaults, enums, examples, schedules, rules and commands', async (text) => {
    const { manifest, problems } = await check(`
input_schema:
  properties:
    text: { type: string, default: ${text}, enum: [${text}, other] }
    list: { anyOf: [{ type: array, items: { type: string } }, { type: "null" }] }
output_schema: { type: string }
examples: [{ input: { list: [${text}] }, output: ${text} }]
triggers: { cron: "0 9 * * *", input: { text: ${text} } }
rules: { table: [{ when: { text: ${text} }, output: ${text} }], default: 0.50 }`);
    expect(problems.filter(({ severity }) => severity === 'error')).toEqual([]);
    expect(manifest.input_schema.properties.text).toMatchObject({ default: text, enum: [text, 'other'] });
    expect(manifest.examples).toEqual([{ input: { list: [text] }, output: text }]);
    expect(manifest.triggers[0].input).toEqual({ text });
    expect([{ text }, { text: 'other' }].map(compileRules(manifest.rules))).toEqual([text, '0.50']);

    const commands = `commands: [{ name: go, skill_id: one, input: { list: [${text}] }, args: [{ name: text, default: ${text} }] }]`;
    const [definition] = checkCommands('cli-config.yaml', Buffer.from(commands)).content.definitions;
    expect(fitCommand(definition, { id: 'one', manifest })).toMatchObject({
      problems: [],
      command: { fixed: { list: [text] }, parameters: [{ default: text }] },
    });
  });

  test('an example of bad input stays bad', async () => {
    const { manifest } = await check(`${TEXT}\nexamples: [{ input: { text: 5 }, error: INVALID_INPUT }]`);
    expect(manifest.examples[0].input).toEqual({ text: 5 });
  });

  test('a JSON body, which has no schema, gets a warning or a refusal', async () => {
    const body = async (value) =>
      (await check(`http: { method: POST, url: "https://a.example", json: { v: ${value} } }`)).problems;
    expect(await body('3.10')).toContainEqual(expect.objectContaining({ message: '3.10 is sent as the number 3.1.' }));
    expect(await body(BIG)).toContainEqual(expect.objectContaining({ severity: 'error', fix: 'Put it in quotes.' }));
  });
});

test('a quoted number is a number in schemas and rules', async () => {
  const { manifest, problems } = await check(`
input_schema: { properties: { n: { type: integer, maximum: "1500", default: "5" } }, maxProperties: "2" }
output_schema: { type: number }
rules: [{ when: { n: { minimum: "100" } }, output: "0.5" }, { when: { n: "7" }, output: "1" }]`);
  expect(problems).toEqual([]);
  expect(manifest.input_schema).toMatchObject({ maxProperties: 2, properties: { n: { maximum: 1500, default: 5 } } });
  expect([{ n: 100 }, { n: 7 }].map(compileRules(manifest.rules))).toEqual([0.5, 1]);
});

test.each([
  ['steps:\n  - id: a\n    skill: b\n    input:\n      text: Order #17 is ready', [7]],
  ['http:\n  method: POST\n  url: https://a.example\n  json:\n    channel: #general\n    also:\n      - #ops', [7, 9]],
  ['rules:\n  - output: Flat 12 #4', [4]],
  ['config_schema:\n  colour:\n    default: #fff', [5]],
  ['rules:\n  - output: "Order #17" #quoted\n  - output: done # a comment\ntimeout_ms: 500 #ms', []],
])('a value that " #" cuts gets a warning: %s', async (rest, lines) => {
  const { problems } = await check(rest);
  expect(problems.filter(({ message }) => message.includes('ends at "#"')).map(({ line }) => line)).toEqual(lines);
});

describe('numbers in expressions and rules', () => {
  test.each([
    ["'250.00' > `100`", true],
    ["`100` >= '250.00'", false],
    ["'250.00' == `250`", true],
    ["'250.00' != `250`", false],
    ["'9' < '10'", true],
    ["'1.0' == '1'", false],
    ["'abc' == `1`", false],
    [`'${BIG}' > '1917043659912705296'`, true],
    ['missing > `1`', null],
    ['`9007199254740990` + `1`', 9007199254740991],
    [`\`"${BIG}"\``, BIG],
  ])('%s is %s', (source, value) => expect(evaluate(source)).toBe(value));

  test.each([
    `\`${BIG}\``,
    `\`{"id": ${BIG}}\``,
    `to_number('${BIG}')`,
    '`9007199254740991` + `2`',
    '`123456789012` * `123456789012`',
    'sum(`[9007199254740991, 2, -5]`)',
  ])('%s is refused', (source) => expect(() => evaluate(source)).toThrow('beyond 2^53'));

  test.each(["'1,250.00' > `100`", '`true` < `2`', "'2027-01-02' > '2026-12-31'"])('%s fails', (source) =>
    expect(() => evaluate(source)).toThrow('need numbers'),
  );

  test('a rule compares text that holds a number, and another still sees the text', async () => {
    const { manifest } = await check(`
input_schema: { properties: { amount: { type: [string, number] } } }
rules:
  - { when: { amount: { minimum: 100 } }, output: review }
  - { when: { amount: { pattern: '\\.00$' } }, output: round }
  - { output: pass }`);
    const decide = compileRules(manifest.rules);
    expect(['250.00', '50.00', 50].map((amount) => decide({ amount }))).toEqual(['review', 'round', 'pass']);
    expect(() => decide({ amount: BIG })).toThrow('too many digits');
  });
});

test("an id that an MCP client's prefix would push past 64 characters gets a warning", async () => {
  expect((await check('', 'a'.repeat(48))).problems).toEqual([]);
  expect((await check('', 'a'.repeat(63))).problems).toMatchObject([{ severity: 'warning', line: 1 }]);
});

test.each([
  ['the report', 'https://example.com/r?a=1', 'https://example.com/r?a=1'],
  ['example.com', 'http://example.com', 'example.com'],
])('a Feishu link labelled %s keeps its address', async (text, href, line) => {
  const content = JSON.stringify({ content: [[{ text: '/read ' }, { tag: 'a', text, href }]] });
  expect(await commandIn({ chat_type: 'p2p', message_type: 'post', content })).toBe(`/read ${line}`);
});
