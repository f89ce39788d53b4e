import { expect, test } from 'vitest';
import { notebook } from '../../kinds/mcp/notebook.js';
import { runCli, startServer } from '../../support/cli.js';
import { makeProject } from '../../support/project.js';
import { connect, connectTo, createToken, LEGACY, MODERN } from './fixtures.js';

const ELICITS = { capabilities: { elicitation: {} } };
const ROLES = { writer: { allow: ['group:notes'] }, reader: { allow: ['notes-peek'] } };
const textOf = async (client, name) => (await client.callTool({ name, arguments: {} })).structuredContent.text;

/** Answers each question with the name and the question's first word. */
function answerAs(client, name) {
  client.setRequestHandler('elicitation/create', ({ params }) => ({
    action: 'accept',
    content: { name: `${name}:${params.message.split(' ')[0]}` },
  }));
  return client;
}

test("over HTTP, a server's prompts, resources and questions go to those whose they are", async () => {
  const schema = { type: 'object', properties: { data: { type: 'object', properties: { id: { type: 'integer' } } } } };
  const dir = makeProject(notebook({ roles: ROLES }, () => ({ output_schema: schema })));
  const tokens = [];
  for (const [user, role] of [
    ['ann', 'writer'],
    ['bob', 'writer'],
    ['cy', 'reader'],
  ])
    tokens.push(await createToken(dir, user, role));
  const url = `${(await startServer(dir)).url}/mcp`;
  const ann = answerAs(await connectTo(url, LEGACY, { ...ELICITS, token: tokens[0] }), 'ann');
  const bob = answerAs(await connectTo(url, MODERN, { ...ELICITS, token: tokens[1] }), 'bob');
  const cy = await connectTo(url, MODERN, { token: tokens[2] });

  expect(await Promise.all([ann, bob].map((client) => textOf(client, 'notes-greet')))).toEqual([
    'ann:First ann:Last',
    'bob:First bob:Last',
  ]);
  expect(await textOf(await connectTo(url, LEGACY, { token: tokens[0] }), 'notes-greet')).toBe('cancel cancel');

  await textOf(ann, 'notes-add');
  const uri = 'notes+note://count';
  for (const [client, count] of [
    [ann, '1'],
    [bob, '0'],
  ]) {
    expect((await client.listPrompts()).prompts).toEqual([{ name: 'notes-sum_up', arguments: [{ name: 'tone' }] }]);
    const { messages } = await client.getPrompt({ name: 'notes-sum_up', arguments: { tone: 'dry' } });
    expect(messages.map(({ content }) => content.text ?? content.uri)).toEqual(['sum_up, dry', uri]);
    expect((await client.listResources()).resources).toContainEqual({ uri, name: 'count' });
    const { resourceTemplates } = await client.listResourceTemplates();
    expect(resourceTemplates).toContainEqual({ uriTemplate: 'notes+note://page/{n}', name: 'page' });
    expect((await client.readResource({ uri })).contents).toEqual([{ uri, text: count }]);
    // The client checks a result against the schema that it was given.
    await client.listTools();
    expect(await textOf(client, 'notes-exact')).toContain('9007199254740993');
  }

  expect((await cy.listResources()).resources).toEqual([]);
  await expect(cy.readResource({ uri })).rejects.toThrow(/not found/i);
  await expect(cy.getPrompt({ name: 'notes-sum_up', arguments: {} })).rejects.toThrow();
});

test.each([LEGACY, MODERN])('over stdio too, on %s', async (era) => {
  const client = answerAs(await connect(makeProject(notebook()), 'stdio', era, ELICITS), 'me');
  expect(await textOf(client, 'notes-greet')).toBe('me:First me:Last');
  expect((await client.listPrompts()).prompts).toHaveLength(1);
});

const URI = 'notes+note://count';

test('a tool that needs approval, is switched off or is broken closes the prompts and resources', async () => {
  const switchedOff = makeProject(notebook());
  expect((await runCli(switchedOff, ['disable', 'notes-peek'])).status).toBe(0);
  const peekWith = (keys) => makeProject(notebook({}, (tool) => (tool === 'peek' ? keys : {})));
  const dirs = [switchedOff, peekWith({ approval_required: true }), peekWith({ timeout_ms: 'soon' })];
  for (const dir of dirs) {
    const client = await connect(dir, 'stdio', LEGACY);
    await expect(client.readResource({ uri: URI })).rejects.toThrow(/not found/i);
    expect(await textOf(client, 'notes-add')).toBe('1');
  }
});

test("reads count toward the caller's rate limit, and the strictest of the tools", async () => {
  const limits = (tool) => (tool === 'peek' ? { limits: { calls_per_minute: 1 } } : {});
  const dir = makeProject(notebook({ limits: { caller_calls_per_minute: 3 } }, limits));
  const client = await connect(dir, 'stdio', LEGACY);
  const read = () => client.readResource({ uri: URI });
  await textOf(client, 'notes-add');
  expect((await read()).contents[0].text).toBe('1');
  await expect(client.getPrompt({ name: 'notes-sum_up' })).rejects.toThrow(/RATE_LIMITED.*limits.calls_per_minute/);
  await expect(read()).rejects.toThrow(/RATE_LIMITED.*caller_calls_per_minute/);
});

test('a resource from a server that was started again says so, and so does the next call', async () => {
  const client = await connect(makeProject(notebook()), 'stdio', LEGACY);
  const read = () => client.readResource({ uri: URI });
  const add = () => client.callTool({ name: 'notes-add', arguments: {} });
  const reasons = async (...asks) => {
    const found = [];
    for (const ask of asks) found.push((await ask())._meta?.['skillyard/degraded']?.reason);
    return found;
  };
  expect(await reasons(read, add)).toEqual([undefined, undefined]);
  await client.callTool({ name: 'notes-crash', arguments: {} });
  expect(await reasons(read, add, read)).toEqual(['server_restarted', 'server_restarted', undefined]);
});
