import { expect, test, vi } from 'vitest';
import { calling, saying, startModel, toolCall } from '../../extensions/agent/fixtures.js';
import { runCli } from '../../support/cli.js';
import { ECHO, makeProject, skill } from '../../support/project.js';
import { openYard, startYard } from '../../support/yard.js';
import { connect, LEGACY } from '../../transports/mcp/fixtures.js';
import { scriptSkill } from './project.js';

const CITY = { type: 'object', properties: { city: { type: 'string', description: 'Its name' } }, required: ['city'] };
const SKILLS = {
  ...skill('forecast', ECHO, {
    description: 'The weather in a city.',
    side_effect: false,
    input_schema: CITY,
    output_schema: CITY,
  }),
  ...skill('warn', ECHO, { description: 'Sends a weather warning.', side_effect: true }),
};

test('search mode lists a script skill, and gives signatures for the skills that it may call', async () => {
  const client = await connect(makeProject(SKILLS, scriptSkill('read', { side_effect: false })), 'stdio', LEGACY, {
    tools: 'search',
  });
  const use = async (name, input) => (await client.callTool({ name, arguments: input })).structuredContent;
  expect((await client.listTools()).tools.slice(4).map(({ name }) => name)).toEqual(['read']);
  const { skills } = await use('FindSkills', { query: 'weather' });
  expect(Object.fromEntries(skills.map(({ id, signature }) => [id, signature]))).toEqual({
    forecast: "skills['forecast'](input: { city: string }): Promise<{ city: string }>",
    warn: undefined,
  });
  expect((await use('DescribeSkill', { id: 'forecast' })).signature).toContain('/** Its name */ city: string');
  expect((await use('read', { code: "return (await skills.forecast({ city: 'Oslo' })).city" })).result).toBe('Oslo');
});

test('the template passes its examples, and exported tools then give their output types', async () => {
  const dir = makeProject(SKILLS);
  expect(await runCli(dir, ['new', 'run-script', '--template', 'script'])).toMatchObject({ status: 0 });
  expect(await runCli(dir, ['test', 'run-script'])).toMatchObject({ status: 0 });
  const { yard } = await openYard(dir);
  expect(JSON.stringify(await yard.tools({ format: 'anthropic' }))).toContain(
    "skills['forecast'](input): Promise<{ city: string }>",
  );
});

test('ask offers the script skill beside its shortlist, and the model reads only what the script returns', async () => {
  const model = await startModel();
  const yaml = `llm: { base_url: '${model.url}', model: m, shortlist: 1 }`;
  const { yard } = await startYard(SKILLS, scriptSkill('read', { side_effect: false }), { 'skillyard.yaml': yaml });
  const code = "return (await skills.forecast({ city: 'Oslo' })).city.length";
  model.play(calling(toolCall('read', { code })), saying('Four.'));
  expect(await yard.ask('the weather in a city')).toMatchObject({ status: 'answered' });
  expect(model.requests[0].tools.map((tool) => tool.function.name)).toEqual(['forecast', 'read']);
  expect(JSON.parse(model.requests[1].messages.at(-1).content).result).toBe(4);
});

test('a script reaches only the tools that its model was held to, also after a pause', async () => {
  const model = await startModel();
  const chosen = { tags: ['weather'], group: 'weather' };
  const { yard } = await startYard(
    SKILLS,
    skill('gauge', ECHO, { side_effect: false, ...chosen }),
    skill('siren', ECHO, { approval_required: true, ...chosen }),
    scriptSkill('run', chosen),
    { 'skillyard.yaml': `llm: { base_url: '${model.url}', model: m, shortlist: 1 }` },
  );
  const code = "return Promise.all(['gauge', 'warn'].map((id) => skills[id]({}).then(() => 'ok', (e) => e.code)))";
  const runTools = async (code, offer) =>
    (await yard.runTools([toolCall('run', { code })], { format: 'openai', ...offer }))[0].content;
  for (const [offer, result] of [
    [{}, ['ok', 'ok']],
    [{ tags: ['weather'] }, ['ok', 'FORBIDDEN']],
    [{ skills: ['run', 'warn'] }, ['FORBIDDEN', 'ok']],
  ])
    expect(JSON.parse(await runTools(code, offer)).result).toEqual(result);
  for (const [options, warn] of [
    [{}, 'ok'],
    [{ tags: ['weather'] }, 'FORBIDDEN'],
    [{ group: 'weather' }, 'FORBIDDEN'],
  ]) {
    model.play(calling(toolCall('run', { code })), saying('Done.'));
    const { calls } = await yard.ask('gauge the weather, or run a script', { ...Object(options), confirm: () => true });
    expect(calls[0].result).toMatchObject({ output: { result: ['ok', warn] } });
  }

  const paused = await runTools(`await skills.siren({}); ${code}`, { tags: ['weather'] });
  const [, id, approval] = /call (\S+) will have its result.*skillyard approve ([^"]+)/s.exec(paused);
  await yard.approvals.approve(approval);
  await vi.waitFor(
    async () => expect(JSON.stringify(await yard.calls.get(id))).toContain('["ok","FORBIDDEN"]'),
    30_000,
  );
});

test('a script gets the JSON that an imported tool returns as text', async () => {
  const server = `require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
    const { id, method, params } = JSON.parse(line);
    if (id === undefined) return;
    const handshake = { protocolVersion: '${LEGACY}', capabilities: { tools: {} }, serverInfo: { name: 'a', version: '1' } };
    const result = method === 'initialize' ? handshake : { content: [{ type: 'text', text: params.arguments?.say }] };
    console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
  });`;
  const mcp = { exec: 'node', args: ['-e', server], tool: 'say' };
  const tool = { id: 'say', description: 'Says a text.', side_effect: false, mcp };
  const { yard } = await startYard(scriptSkill('run'), { 'skills/say/skill.yaml': JSON.stringify(tool) });
  const code = "return [await skills.say({ say: '[1, 2]' }), await skills.say({ say: 'plain' })]";
  expect(await yard.call('run', { code })).toMatchObject({
    output: { result: [{ text: '[1, 2]', data: [1, 2] }, { text: 'plain' }] },
  });
  const longId = `return (await skills.say({ say: '{"id": 1234567890123456789}' })).data.id`;
  expect(await yard.call('run', { code: longId })).toMatchObject({ output: { result: '1234567890123456789' } });
});

test('parallel writes to a local server that loads, changes and saves its data are all kept', async () => {
  const server = `let saved = [];
  require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
    const { id, method, params } = JSON.parse(line);
    const answer = (result) => console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
    if (method === 'initialize')
      answer({ protocolVersion: '${LEGACY}', capabilities: { tools: {} }, serverInfo: { name: 'a', version: '1' } });
    else if (method === 'tools/call') {
      const rows = [...saved, params.arguments.row];
      setTimeout(() => answer({ content: [{ type: 'text', text: JSON.stringify((saved = rows)) }] }), 100);
    } else if (id !== undefined) answer({});
  });`;
  const tool = (id) => ({
    [`skills/${id}/skill.yaml`]: JSON.stringify({
      id,
      description: 'Saves a row.',
      mcp: { exec: 'node', args: ['-e', server], tool: id },
    }),
  });
  const { yard } = await startYard(scriptSkill('run'), tool('add'), tool('put'));
  const code = `const all = await Promise.all([1, 2, 3, 4].map((row) => skills[row % 2 ? 'add' : 'put']({ row })));
    return all[3].data`;
  expect(await yard.call('run', { code })).toMatchObject({ output: { result: [1, 2, 3, 4] } });
});
