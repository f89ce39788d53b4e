import { expect, test } from 'vitest';
import { notebook } from '../../kinds/mcp/notebook.js';
import { startServer } from '../../support/cli.js';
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
