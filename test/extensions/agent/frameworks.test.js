import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ECHO, ROOT, skill } from '../../support/project.js';
import { startYard } from '../../support/yard.js';
import { startSkills } from './fixtures.js';

const PACKAGES = join(ROOT, 'test/optional/frameworks/node_modules');
const installed = existsSync(PACKAGES);
const CALLS = [
  ['pay', { amount: 1, delay: 200 }],
  ['pay', { amount: '2' }],
  ['weather', { city: 'Oslo', days: 2 }],
  ['weather', {}],
];
const OSLO = { input: { city: 'Oslo', $days: 2 }, by: 'local' };

async function open() {
  const { files, paid } = await startSkills();
  const { yard, dir } = await startYard(files);
  symlinkSync(PACKAGES, join(dir, 'node_modules'));
  return { yard, paid, ...(await import('../../optional/frameworks/index.js')) };
}

test.skipIf(!installed)('the AI SDK calls skills in order, and its model hears of errors', async () => {
  const { yard, paid, generateText, stepCountIs, MockLanguageModelV3 } = await open();
  const turns = [
    CALLS.map(([toolName, input], n) => ({
      type: 'tool-call',
      toolCallId: `c${n}`,
      toolName,
      input: JSON.stringify(input),
    })),
    [{ type: 'text', text: 'Done.' }],
  ];
  const model = new MockLanguageModelV3({
    doGenerate: async () => ({
      content: turns.shift(),
      finishReason: { unified: turns.length > 0 ? 'tool-calls' : 'stop' },
      usage: { inputTokens: {}, outputTokens: {} },
      warnings: [],
    }),
  });
  const tools = await yard.aiSdkTools({ tags: ['travel', 'finance'] });
  expect((await generateText({ model, tools, prompt: 'Go.', stopWhen: stepCountIs(3) })).text).toBe('Done.');
  const [first, second] = model.doGenerateCalls;
  expect(first.tools).toMatchObject([{ name: 'pay' }, { name: 'weather', inputSchema: { required: ['city'] } }]);
  expect(second.prompt.at(-1).content.map(({ output }) => output)).toEqual([
    { type: 'json', value: { paid: 1 } },
    { type: 'json', value: { paid: 2 } },
    { type: 'json', value: OSLO },
    { type: 'error-text', value: expect.stringMatching(/INVALID_INPUT.*city/s) },
  ]);
  expect(paid).toEqual([1, 2]);
});

test.skipIf(!installed)('so does a LangChain agent', async () => {
  const { yard, paid, createAgent, FakeToolCallingModel, convertToOpenAITool } = await open();
  const tools = await yard.langChainTools({ tags: ['travel', 'finance'] });
  expect(convertToOpenAITool(tools[1]).function).toMatchObject({ name: 'weather', parameters: { required: ['city'] } });
  const model = new FakeToolCallingModel({
    toolCalls: [CALLS.map(([name, args], n) => ({ id: `c${n}`, name, args })), []],
  });
  const { messages } = await createAgent({ model, tools }).invoke({ messages: [{ role: 'user', content: 'Go.' }] });
  expect(
    messages.filter(({ type }) => type === 'tool').map(({ tool_call_id, content }) => [tool_call_id, content]),
  ).toEqual([
    ['c0', '{"paid":1}'],
    ['c1', '{"paid":2}'],
    ['c2', JSON.stringify(OSLO)],
    ['c3', expect.stringMatching(/^INVALID_INPUT.*city/s)],
  ]);
  expect(paid).toEqual([1, 2]);
});

test('a missing framework is named', async () => {
  const { yard } = await startYard(skill('echo', ECHO));
  await expect(yard.aiSdkTools()).rejects.toThrow(/npm install ai$/);
  await expect(yard.langChainTools()).rejects.toThrow('npm install @langchain/core');
});
