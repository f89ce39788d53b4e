import { text as readText } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { ECHO, skill } from '../../support/project.js';
import { startYard } from '../../support/yard.js';
import { calling, ROLES, saying, startSkills, toolCall } from './fixtures.js';
import { faultsOf } from './provider-rules.js';

async function open() {
  const { files, paid } = await startSkills();
  return { ...(await startYard(files, { 'skillyard.yaml': ROLES })), paid };
}

const OSLO = { input: { city: 'Oslo' }, by: 'local' };
const contents = async (...args) => (await args.shift().runTools(...args)).map(({ content }) => content);

test("each provider's calls give that provider's results", async () => {
  const { yard } = await open();
  for (const format of ['openai', 'openai-responses', 'anthropic', 'gemini']) {
    expect(faultsOf(format, await yard.tools({ format }))).toEqual([]);
  }
  const message = calling(toolCall('weather', { city: 'Oslo', $days: null }));
  for (const reply of [{ choices: [{ message }, { message }] }, message, message.tool_calls, message.tool_calls[0]]) {
    expect(await yard.runTools(reply, { format: 'openai', strict: true })).toEqual([
      { role: 'tool', tool_call_id: 'id-weather', content: JSON.stringify(OSLO) },
    ]);
  }
  const item = { type: 'function_call', id: 'fc', call_id: 'c', name: 'echo', arguments: '' };
  expect(await yard.runTools({ output: [{ type: 'reasoning' }, item] }, { format: 'openai-responses' })).toEqual([
    { type: 'function_call_output', call_id: 'c', output: '{}' },
  ]);
  const use = (id, input) => ({ type: 'tool_use', id, name: 'weather', input });
  const content = [{ type: 'text', text: 'Hm.' }, use('a', { city: 'Oslo' }), use('b', {}), use('c', { city: 'Os' })];
  expect(await yard.runTools({ content, stop_reason: 'max_tokens' }, { format: 'anthropic' })).toEqual([
    {
      role: 'user',
      content: [
        { type: 'tool_result', tool_use_id: 'a', content: JSON.stringify(OSLO) },
        {
          type: 'tool_result',
          tool_use_id: 'b',
          content: expect.stringMatching(/^INVALID_INPUT.*city/s),
          is_error: true,
        },
        { type: 'tool_result', tool_use_id: 'c', content: expect.stringContaining('cut off'), is_error: true },
      ],
    },
  ]);
  const bare = [
    { name: 'weather', args: { city: 'Oslo', days: 2 } },
    { id: 'g', name: 'wether' },
  ];
  const candidates = [{ content: { role: 'model', parts: bare.map((functionCall) => ({ functionCall })) } }];
  for (const reply of [{ candidates }, bare]) {
    const [{ parts }] = await yard.runTools(reply, { format: 'gemini' });
    expect(parts.map(({ functionResponse }) => functionResponse)).toEqual([
      { name: 'weather', response: { output: { input: { city: 'Oslo', $days: 2 }, by: 'local' } } },
      { id: 'g', name: 'wether', response: { error: expect.stringContaining('Did you mean weather?') } },
    ]);
  }

  expect(await yard.runTools(saying('Hello.'), { format: 'openai' })).toEqual([]);
  await expect(yard.runTools({ content }, { format: 'openai' })).rejects.toThrow('format anthropic, not openai');
  await expect(yard.runTools(undefined, { format: 'openai' })).rejects.toThrow("model's response");
  await expect(yard.tools({ format: 'qwen' })).rejects.toThrow('Qwen and DeepSeek use openai');
  await expect(yard.tools({ format: 'gemini', strict: true })).rejects.toThrow('no strict mode');
  expect(await yard.tools({ format: 'prompt', tags: ['travel'] })).toBe(
    [
      '## travel\n',
      '### weather',
      'Gives the weather forecast for a city.',
      '- city (string, required, example "Oslo")',
      '- $days (integer, optional, example 1)',
    ].join('\n'),
  );
});

test('side effects keep their order, and only what was offered runs', async () => {
  const { yard, paid } = await open();
  const calls = [{ amount: 1, delay: 200 }, '{"amount": 9', { amount: 2 }].map((input) => toolCall('pay', input));
  expect(await contents(yard, calls, { format: 'openai' })).toEqual([
    '{"paid":1}',
    expect.stringContaining('cut off'),
    '{"paid":2}',
  ]);
  const spent = {
    choices: [{ finish_reason: 'length', message: calling(toolCall('echo', {}), toolCall('echo', '')) }],
  };
  expect(await contents(yard, spent, { format: 'openai' })).toEqual(['{}', expect.stringContaining('cut off')]);
  for (const narrowing of [
    { tags: ['travel'] },
    { roles: ['reader'] },
    { skills: ['weather'] },
    { as: { id: 'u', roles: ['reader'] } },
  ]) {
    const options = { format: 'openai', ...narrowing };
    expect((await yard.tools(options)).map((tool) => tool.function.name)).toEqual(['weather']);
    expect(await contents(yard, [calls[2], toolCall('pay@0.0.0', { amount: 3 })], options)).toEqual(
      Array(2).fill(expect.stringMatching(/^SKILL_NOT_FOUND/)),
    );
  }
  expect(await yard.tools({ format: 'gemini', roles: [] })).toEqual([]);
  await expect(yard.tools({ format: 'openai', roles: ['raeder'] })).rejects.toThrow('Did you mean "reader"?');
  expect(paid).toEqual([1, 2]);
});

test('a long result is shortened visibly, and the model and the program can read all of it', async () => {
  const { yard } = await open();
  const input = { texts: '😀'.repeat(250) };
  const options = { format: 'openai', maxResultChars: 201, resultReader: true };
  expect((await yard.tools(options)).at(-1).function.name).toBe('readResult');
  const pages = [];
  let ref;
  for (let call = toolCall('echo', input); call; ) {
    const [text] = await contents(yard, [call], options);
    const [page, note] = text.split('\n[Shortened');
    pages.push(page);
    call = note && toolCall('readResult', /\{.*\}/.exec(note)[0]);
    ref ??= JSON.parse(call.function.arguments).ref;
  }
  expect(pages).toHaveLength(3);
  expect(pages.every((page) => page.isWellFormed())).toBe(true);
  expect(pages.join('')).toBe(JSON.stringify(input));
  expect(await readText(await yard.files.read(ref, { as: 'local' }))).toBe(JSON.stringify(input));

  const read = toolCall('readResult', { ref, offset: 0 });
  expect(await contents(yard, [read], { ...options, as: 'other' })).toEqual([expect.stringMatching(/^[A-Z_]+: /)]);
  expect(await contents(yard, [read], { format: 'openai' })).toEqual([expect.stringMatching(/^SKILL_NOT_FOUND/)]);

  const readOwn = async (content, offset) => {
    const file = await yard.files.store(content, { name: 'tool-result.txt', as: 'local' });
    return (await contents(yard, [toolCall('readResult', { ref: file.ref, offset })], options))[0];
  };
  const across = await readOwn(`${'熔'.repeat(21_840)}${'断'.repeat(50_000)}`, 21_839);
  expect(across).toMatch(/^熔断{200}\n\[Shortened: characters 21839 to 22040 of 71840\./);
  expect(await readOwn(Buffer.alloc(33 * 2 ** 20), 0)).toContain('not a shortened result');
});

test('more tools than a provider takes is an error that says what to do', async () => {
  const { yard } = await startYard(...Array.from({ length: 129 }, (_, n) => skill(`s${n}`, ECHO)));
  await expect(yard.tools({ format: 'openai' })).rejects.toThrow(/takes 128 tools, and there are 129. Narrow/);
  expect(await yard.tools({ format: 'anthropic' })).toHaveLength(129);
});
