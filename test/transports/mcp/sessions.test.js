import { expect, test } from 'vitest';
import { startServer } from '../../support/cli.js';
import { makeProject } from '../../support/project.js';
import { INITIALIZE, post, startGate, toolCall, until, viaSdk } from './fixtures.js';

const CANCEL = { jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: 1 } };

test('a legacy cancellation reaches only the request of its own session', async () => {
  const gate = await startGate();
  const { url } = await startServer(makeProject(gate.files));
  const newSession = async () => ({ 'mcp-session-id': (await post(url, INITIALIZE)).headers.get('mcp-session-id') });
  const [mine, theirs] = [await newSession(), await newSession()];
  const call = (name, id = 1) => toolCall(id, 'gated', { name });

  const others = [post(url, call('theirs'), theirs), post(url, call('no-session'))];
  await Promise.all(['theirs', 'no-session'].map(gate.reached));
  expect((await post(url, CANCEL)).status).toBe(202);

  for (const [name, message] of [
    ['direct', call('direct')],
    ['sdk', viaSdk(call('sdk'))],
  ]) {
    const reply = post(url, message, mine);
    await gate.reached(name);
    await post(url, CANCEL, mine);
    expect(await reply).toMatchObject({ status: 200, messages: [] });
  }

  const batch = post(url, [call('batched'), call('beside', 2)], mine);
  await Promise.all(['batched', 'beside'].map(gate.reached));
  await post(url, CANCEL, mine);
  await until(() => expect(new Set(gate.abandoned)).toEqual(new Set(['batched', 'direct', 'sdk'])));

  for (const name of ['theirs', 'no-session', 'beside']) gate.open(name);
  const answers = (await Promise.all([...others, batch])).flatMap(({ messages }) => messages);
  expect(answers.flatMap(({ result }) => result.structuredContent?.name ?? [])).toEqual([
    'theirs',
    'no-session',
    'beside',
  ]);
});
