import { expect, test } from 'vitest';
import { listTools } from '../../../src/transports/mcp/list-tools.js';
import { runCli, startServer } from '../../support/cli.js';
import { ECHO, makeProject, skill, writeFiles } from '../../support/project.js';
import { connect, connectTo, LEGACY, MODERN, until } from './fixtures.js';

const FIXED = ['FindSkills', 'DescribeSkill', 'CallReadOnlySkill', 'CallSkillWithEffects'];
const CITY = { type: 'object', properties: { city: { type: 'string' } }, required: ['city'] };

const SKILLS = {
  ...skill('forecast', ECHO, {
    description: 'The weather forecast for a city.',
    side_effect: false,
    tags: ['outdoors'],
    input_schema: CITY,
  }),
  ...skill('warn', ECHO, { description: 'Sends a weather warning to a city.', tags: ['alerts'] }),
  ...skill('risky', ECHO, { side_effect: false, fallback_skill_id: 'warn' }),
  ...skill('noisy', ECHO, { side_effect: false, emits: ['noise.made'] }),
};

const names = async (client) => (await client.listTools()).tools.map(({ name }) => name);
const textOf = async (client, name, input) => (await client.callTool({ name, arguments: input })).content[0].text;

test.each([
  ['stdio', LEGACY],
  ['http', MODERN],
])('a model finds, reads and calls a skill over %s on %s', async (transport, era) => {
  const client = await connect(makeProject(SKILLS), transport, era, { tools: 'search' });
  const text = (name, input) => textOf(client, name, input);
  expect(await names(client)).toEqual(FIXED);

  expect(JSON.parse(await text('FindSkills', { query: 'weather forecast', limit: '2' })).skills).toMatchObject([
    { id: 'forecast', call_with: 'CallReadOnlySkill' },
    { id: 'warn', call_with: 'CallSkillWithEffects' },
  ]);
  expect(JSON.parse(await text('FindSkills', { query: 'weather', tags: ['alerts'] })).skills).toHaveLength(1);
  expect(await text('FindSkills', { text: 'weather' })).toMatch(/^INVALID_INPUT: .*query/s);
  expect(JSON.parse(await text('DescribeSkill', { id: 'forecast' }))).toMatchObject({ input_schema: CITY });
  expect(await text('DescribeSkill', { id: 'forcast' })).toMatch(/^SKILL_NOT_FOUND: .*forecast/);

  const input = { city: 'Oslo' };
  const json = JSON.stringify(input);
  expect(await text('CallReadOnlySkill', { id: 'forecast', input })).toBe(json);
  expect(await text('CallReadOnlySkill', { id: 'forecast', input: json })).toBe(json);
  expect(await text('CallSkillWithEffects', { id: 'warn', input })).toBe(json);
  expect(await text('forecast', input)).toBe(json);
  for (const id of ['warn', 'warn@0.0.0', 'risky', 'noisy']) {
    expect(await text('CallReadOnlySkill', { id, input })).toMatch(/^FORBIDDEN: .*CallSkillWithEffects/);
  }
  expect(await text('CallSkillWithEffects', { id: 'forecast', input })).toMatch(/^FORBIDDEN: .*CallReadOnlySkill/);
  expect(await text('CallReadOnlySkill', { id: 'CallSkillWithEffects', input: { id: 'warn' } })).toMatch(
    /^SKILL_NOT_F/,
  );
});

test('auto turns to search past 40 visible skills, and a URL may choose otherwise', async () => {
  const fillers = Array.from({ length: 36 }, (_, index) => skill(`filler-${index}`, ECHO));
  const dir = makeProject(SKILLS, ...fillers);
  const { url } = await startServer(dir);
  const client = await connectTo(`${url}/mcp`, MODERN);
  const { tools } = await client.listTools();
  expect(tools).toHaveLength(40);
  expect(tools.filter(({ annotations }) => annotations.readOnlyHint).map(({ name }) => name)).toEqual(['forecast']);

  let changes = 0;
  client.setNotificationHandler('notifications/tools/list_changed', () => changes++);
  await client.listen({ toolsListChanged: true });
  writeFiles(dir, skill('one-more', ECHO));
  await until(() => expect(changes).toBeGreaterThan(0));
  await until(async () => expect(await names(client)).toEqual(FIXED));

  const at = (query) => connectTo(`${url}/mcp?${query}`, LEGACY);
  expect(await names(await at('tools=all'))).toHaveLength(41);
  expect(await names(await at('tags=alerts'))).toEqual(['warn']);
  await expect(at('tools=some')).rejects.toThrow(/one of all, search, auto/);
  const narrowed = await at('tools=search&tags=alerts');
  for (const tags of [undefined, ['alerts', 'outdoors']]) {
    expect(JSON.parse(await textOf(narrowed, 'FindSkills', { query: 'weather', tags })).skills).toMatchObject([
      { id: 'warn' },
    ]);
  }
});

test('the list is the same for 100 skills as for 10,000', () => {
  const listOf = (length) => {
    const callable = () => Array.from({ length }, (_, index) => ({ traits: {}, id: `skill-${index}` }));
    return JSON.stringify(listTools({ runtime: { settings: { mcp: { tools: 'auto' } }, skills: { callable } } }));
  };
  expect(listOf(10_000)).toBe(listOf(100));
  expect(listOf(100).length).toBeLessThan(3000);
});

test('--role narrows what a client finds and calls, and must name a role', async () => {
  const settings = "mcp: { tools: search }\nroles: { reader: { allow: ['tag:outdoors'] } }\n";
  const dir = makeProject(SKILLS, { 'skillyard.yaml': settings });
  const client = await connect(dir, 'stdio', MODERN, { args: ['--role', 'reader'] });
  expect(await names(client)).toEqual(FIXED);
  expect(JSON.parse(await textOf(client, 'FindSkills', { query: 'weather' })).skills).toMatchObject([
    { id: 'forecast' },
  ]);
  for (const tool of ['DescribeSkill', 'CallSkillWithEffects']) {
    expect(await textOf(client, tool, { id: 'warn' })).toMatch(/^SKILL_NOT_FOUND/);
  }
  expect(await runCli(dir, ['mcp', '--role', 'raeder'])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/no role "raeder".*reader/),
  });
});
