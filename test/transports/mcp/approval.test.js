import { expect, test } from 'vitest';
import { startServer } from '../../support/cli.js';
import { startMock } from '../../support/mock-server.js';
import { makeProject, skill, writeFiles } from '../../support/project.js';
import {
  askModern,
  connect,
  connectTo,
  createToken,
  INITIALIZE,
  LEGACY,
  MODERN,
  startStdio,
  toolCall,
  until,
  viaSdk,
} from './fixtures.js';

const ELICITS = { elicitation: {} };
const TASKS = { extensions: { 'io.modelcontextprotocol/tasks': {} } };
const YES = { action: 'accept', content: { confirm: true } };

/** `paid` holds the payee of each call that ran. */
async function payingProject(...more) {
  const paid = [];
  const bank = await startMock((request, response) => response.end(String(paid.push(request.url.slice(1)))));
  const code = `module.exports = async ({ to }) => (await fetch('${bank.url}/' + to), { paid: to });`;
  const pay = skill('pay', code, { approval_required: true, network_policy: { allowed_hosts: [bank.host] } });
  return { paid, dir: makeProject(pay, { 'skillyard.yaml': 'approvals: { elicitation: true }\n' }, ...more) };
}

const COMBINATIONS = ['stdio', 'http'].flatMap((transport) => [LEGACY, MODERN].map((era) => [transport, era]));

test.each(COMBINATIONS)('the person at the client decides, over %s on %s', async (transport, era) => {
  const { dir, paid } = await payingProject();
  const client = await connect(dir, transport, era, { capabilities: ELICITS });
  const asked = [];
  let answer;
  client.setRequestHandler('elicitation/create', ({ params }) => (asked.push(params.message), answer));
  const pay = (input, given) => ((answer = given), client.callTool({ name: 'pay', arguments: input }));

  const input = { to: 'shop', note: 'a\u202eb\u{e0041}' };
  expect((await pay(input, YES)).structuredContent).toEqual({ paid: 'shop' });
  expect(asked[0]).toMatch(/^[ -~\n]+$/);
  expect(JSON.parse(asked[0].slice(asked[0].indexOf('{')))).toEqual(input);

  for (const no of [{ action: 'decline' }, { action: 'accept', content: { confirm: false } }]) {
    expect((await pay(input, no)).content[0].text).toMatch(/^FORBIDDEN: .*rejected/);
  }
  expect((await pay({ to: 'later' }, { action: 'cancel' })).content[0].text).toMatch(/^APPROVAL_REQUIRED/);
  expect(paid).toEqual(['shop']);
  answer = YES;
  const later = { name: 'CallSkillWithEffects', arguments: { id: 'pay', input: { to: 'later' } } };
  const again = await client.callTool(viaSdk({ params: later }).params);
  expect(again.structuredContent).toEqual({ paid: 'later' });

  expect((await pay({ to: 'long', note: 'x'.repeat(20_000) }, YES)).content[0].text).toMatch(/^APPROVAL_REQUIRED/);
  expect(asked).toHaveLength(5);
  expect(paid).toEqual(['shop', 'later']);
});

test('an answer counts for one call of one caller, and only where the operator allows it', async () => {
  const { dir, paid } = await payingProject();
  const other = { authorization: `Bearer ${await createToken(dir, 'other', 'admin')}` };
  const { url } = await startServer(dir, ['--anonymous']);
  const call = (to, more, capabilities = ELICITS, headers) =>
    askModern(url, 'tools/call', { name: 'pay', arguments: { to }, ...more }, capabilities, headers);
  const unasked = { result: { isError: true, _meta: { 'skillyard/error': { code: 'APPROVAL_REQUIRED' } } } };

  expect(await call('a', {}, {})).toMatchObject(unasked);
  expect(await call('a', {}, { elicitation: { url: {} } })).toMatchObject(unasked);
  expect(await call('a', {}, ELICITS, { authorization: undefined })).toMatchObject(unasked);

  const { requestState } = (await call('a')).result;
  const retry = { requestState, inputResponses: { approval: YES } };
  const refused = { error: { code: -32602 } };
  expect(await call('b', retry)).toMatchObject(refused);
  expect(await call('a', retry, ELICITS, other)).toMatchObject(refused);
  expect(await call('a', { ...retry, requestState: `${requestState}x` })).toMatchObject(refused);
  expect((await call('a', { inputResponses: { approval: YES } })).result.resultType).toBe('input_required');
  expect(await call('a', { requestState, inputResponses: { approval: { action: 'accept' } } })).toMatchObject(unasked);
  expect(paid).toEqual([]);

  for (const { result } of await Promise.all([call('a', retry), call('a', retry)])) {
    expect(result.structuredContent).toEqual({ paid: 'a' });
  }
  expect(paid).toEqual(['a']);

  const both = { ...ELICITS, ...TASKS };
  const { taskId } = (await call('task', {}, both)).result;
  const task = async () => (await askModern(url, 'tasks/get', { taskId }, both)).result;
  await until(async () => expect((await task()).status).toBe('input_required'));
  const [key] = Object.keys((await task()).inputRequests);
  await askModern(url, 'tasks/update', { taskId, inputResponses: { [key]: YES } }, both);
  await until(async () => expect((await task()).result?.structuredContent).toEqual({ paid: 'task' }));

  const stale = (await call('c')).result.requestState;
  writeFiles(dir, { 'skillyard.yaml': 'approvals: { elicitation: false }\n' });
  await until(async () => expect(await call('c')).toMatchObject(unasked));
  expect((await call('c', { ...retry, requestState: stale })).result.content[0].text).toMatch(/^FORBIDDEN/);
  expect(paid).toEqual(['a', 'task']);
});

test('a workflow asks at each step that needs approval', async () => {
  const manifest = {
    id: 'pay-both',
    description: 'Pays two shops.',
    steps: ['first', 'second'].map((id) => ({ id, skill: 'pay', input: { to: id } })),
  };
  const { dir, paid } = await payingProject({ 'skills/pay-both/skill.yaml': JSON.stringify(manifest) });
  const { url } = await startServer(dir);
  for (const era of [LEGACY, MODERN]) {
    const client = await connectTo(`${url}/mcp`, era, { capabilities: ELICITS });
    const asked = [];
    client.setRequestHandler('elicitation/create', ({ params }) => (asked.push(params.message), YES));
    const result = await client.callTool({ name: 'pay-both', arguments: {} });
    expect(result.isError, result.content[0].text).toBeUndefined();
    expect(asked).toHaveLength(2);
    expect(paid.splice(0)).toEqual(['first', 'second']);
  }
});

test('an open question does not keep a stdio server from ending', async () => {
  const { dir, paid } = await payingProject();
  const server = startStdio(dir);
  await server.ask({ ...INITIALIZE, params: { ...INITIALIZE.params, capabilities: ELICITS } });
  server.send(toolCall(1, 'pay', { to: 'shop' }));
  await until(() => expect(server.received.at(-1).method).toBe('elicitation/create'));
  server.child.stdin.end();
  expect(await server.exited).toBe(0);
  expect(server.received.at(-1).result.content[0].text).toMatch(/^APPROVAL_REQUIRED/);
  expect(paid).toEqual([]);
});
