import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { startServer } from '../../support/cli.js';
import { ECHO, makeProject, skill } from '../../support/project.js';
import {
  askModern,
  createToken,
  ENVELOPE,
  INITIALIZE,
  post,
  startGate,
  startStdio,
  toolCall,
  until,
  viaSdk,
} from './fixtures.js';

const TASKS = { extensions: { 'io.modelcontextprotocol/tasks': {} } };
const ROLES = { 'skillyard.yaml': "roles: { narrow: { allow: ['echo'] } }\n" };

test('a long call becomes a task of its caller, where a server can run it', async () => {
  const gate = await startGate({ side_effect: false, timeout_ms: 120_000 });
  const dir = makeProject(gate.files, skill('echo', ECHO), ROLES);
  const stranger = { authorization: `Bearer ${await createToken(dir, 'stranger', 'narrow')}` };
  const { url } = await startServer(dir, ['--anonymous']);
  const ask = (method, params, headers) => askModern(url, method, params, TASKS, headers);
  const start = async (name) => (await ask('tools/call', { name: 'gated', arguments: { name } })).result;
  const becomes = (taskId, result) =>
    until(async () => expect(await ask('tasks/get', { taskId })).toMatchObject({ result }));

  const [kept, dropped] = [await start('kept'), await start('dropped')];
  expect(kept).toMatchObject({ resultType: 'task', status: 'working' });
  await Promise.all(['kept', 'dropped'].map(gate.reached));
  for (const method of ['tasks/get', 'tasks/cancel']) {
    expect(await ask(method, { taskId: kept.taskId }, stranger)).toMatchObject({ error: { code: -32602 } });
  }
  await ask('tasks/cancel', { taskId: dropped.taskId });
  await becomes(dropped.taskId, { status: 'cancelled' });
  gate.open('kept');
  await becomes(kept.taskId, { status: 'completed', result: { structuredContent: { name: 'kept' } } });

  const echo = async (more, headers) => (await ask('tools/call', { name: 'echo', ...more }, headers)).result;
  const _meta = { 'skillyard/async': true };
  expect((await echo()).resultType).toBe('complete');
  expect((await echo({ _meta }, { authorization: undefined })).resultType).toBe('complete');
  for (const more of [{ _meta }, { _meta, unusual: true }])
    await becomes((await echo(more)).taskId, { status: 'completed' });
  const disguised = await echo({ _meta, name: 'CallReadOnlySkill', arguments: { id: 'echo' } });
  expect(disguised.content[0].text).toMatch(/^FORBIDDEN/);

  const call = toolCall(1, 'echo', {});
  call.params._meta = { ...ENVELOPE, ..._meta, 'io.modelcontextprotocol/clientCapabilities': TASKS };
  expect((await startStdio(dir).ask(call)).result.resultType).toBe('complete');
});

test('SKILL.md folders are served to those who may call them, byte for byte', async () => {
  const manual = (name) => `---\nname: ${name}\ndescription: How to use ${name}.\n---\nSteps.\n`;
  const lax = `description: ${'x'.repeat(1025)}\ncompatibility: [a, b]\nmetadata: { version: 1.10, tags: [c, d] }`;
  const dir = makeProject(ROLES, skill('with_code', ECHO), {
    'skills/with_code/SKILL.md': `---\n${lax}\n---\nSteps.\n`,
    'skills/guide/SKILL.md': manual('guide'),
    'skills/guide/references/第 1 章 100%.md': '\ufeffText.\r\n',
    'skills/guide/assets/logo.bin': Buffer.from([0xff, 0xfe, 0]),
    'skills/guide/.env': 'KEY=private',
  });
  const stranger = { authorization: `Bearer ${await createToken(dir, 'stranger', 'narrow')}` };
  const { url } = await startServer(dir);
  const ask = async (method, params, headers) =>
    (await post(url, { jsonrpc: '2.0', id: 1, method, params }, headers)).messages[0];

  const { skills } = (await ask('skills/list', {})).result;
  expect(skills.map(({ resources }) => resources.length)).toEqual([3, 1]);
  expect(skills[1]).toMatchObject({
    uri: 'skill://with_code/with-code/SKILL.md',
    frontmatter: { name: 'with-code', compatibility: 'a, b', metadata: { version: '1.10', tags: 'c, d' } },
  });
  expect((await ask('skills/list', { cursor: 'after:guide' })).result.skills).toEqual([skills[1]]);
  for (const { uri, digest } of skills.flatMap(({ resources }) => resources)) {
    const [{ text, blob }] = (await ask('resources/read', { uri })).result.contents;
    const bytes = text ?? Buffer.from(blob, 'base64');
    expect(`sha256:${createHash('sha256').update(bytes).digest('hex')}`, uri).toBe(digest);
    expect(await ask('resources/read', { uri }, stranger)).toHaveProperty('error');
  }
  expect((await ask('skills/get', { uri: skills[1].uri })).result.skill).toEqual(skills[1]);
  expect((await ask('skills/list', {}, stranger)).result.skills).toEqual([]);
  expect((await ask('resources/list', {}, stranger)).result.resources).toEqual([]);
  expect(await ask('skills/list', { cursor: 'made up' })).toMatchObject({ error: { code: -32602 } });
  const code = skills[1].uri.replace('SKILL.md', 'index.js');
  for (const uri of [code, 'skill://guide/.env', 'skill://guide/..%2F..%2Fskillyard.yaml', 'skill://guide/%']) {
    expect(await ask('resources/read', { uri }), uri).toHaveProperty('error');
  }
});

test('arguments may be null or JSON text, and logs reach only a client that asks', async () => {
  const chatty = skill(
    'chatty',
    "module.exports = (_, { progress, logger }) => (logger.info('private'), progress(1, 2, 'half'), 1);",
  );
  const server = startStdio(makeProject(skill('echo', ECHO), chatty));
  await server.ask(INITIALIZE);
  for (const route of [(message) => message, viaSdk]) {
    const text = async (input) => (await server.ask(route(toolCall(1, 'echo', input)))).result.content[0].text;
    for (const none of [null, '', 'null']) expect(await text(none)).toBe('{}');
    expect(await text(' {"a":1}')).toBe('{"a":1}');
    for (const bad of ['{"a":', [1], 5, '{"id":9007199254740993}']) expect(await text(bad)).toMatch(/^INVALID_INPUT/);
  }

  for (const level of [undefined, 'info', 'error']) {
    if (level) await server.ask({ jsonrpc: '2.0', id: 2, method: 'logging/setLevel', params: { level } });
    await server.ask(toolCall(3, 'chatty', {}));
  }
  expect(server.received.filter(({ method }) => method === 'notifications/message')).toMatchObject([
    { params: { level: 'info', logger: 'chatty', data: 'half' } },
  ]);
});
