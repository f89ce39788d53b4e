import { expect, test } from 'vitest';
import { startLedger } from '../support/ledger.js';
import { ECHO, skill } from '../support/project.js';
import { askModern, connectTo, LEGACY, MODERN, post, startGate, toolCall, until } from '../transports/mcp/fixtures.js';
import { startRoundRobin } from './any-node-proxy.js';
import { startCluster } from './support/cluster.js';

const ELICITS = { elicitation: {} };
const TASKS = { extensions: { 'io.modelcontextprotocol/tasks': {} } };
const YES = { action: 'accept', content: { confirm: true } };
const TALK = "module.exports = async (input, { progress }) => (progress(1, 2, 'half way'), input);";

test('MCP clients of both eras work through a balancer with no affinity', async () => {
  const [gate, ledger] = [await startGate(), await startLedger()];
  const files = {
    ...gate.files,
    ...ledger.skill('pay', { approval_required: true }),
    ...skill('talk', TALK, { side_effect: false }),
    ...skill('spare', ECHO),
  };
  const cluster = await startCluster({ files, settings: { approvals: { elicitation: true } } });
  const [a, b] = await Promise.all([cluster.serve(), cluster.serve(), cluster.worker()]);
  const proxy = await startRoundRobin([a, b]);
  const lastServerOf = (words) => proxy.seen.findLast(({ body }) => body.includes(words)).index;
  const clients = {};
  const changes = new Set();
  for (const era of [LEGACY, MODERN]) {
    const client = (clients[era] = await connectTo(`${proxy.url}/mcp`, era, { capabilities: ELICITS }));
    client.setRequestHandler('elicitation/create', () => YES);
    client.setNotificationHandler('notifications/tools/list_changed', () => void changes.add(era));
  }
  await clients[MODERN].listen({ toolsListChanged: true });

  // An answer reaches the server that did not ask.
  for (const [era, client] of Object.entries(clients)) {
    const result = await client.callTool({ name: 'pay', arguments: { era } });
    expect(result.isError, result.content[0].text).toBeUndefined();
    const [asked, answered] = proxy.seen.slice(-2);
    expect([answered.body.includes('"confirm":true'), asked.index + answered.index]).toEqual([true, 1]);
  }
  expect(ledger.entries.map(({ era }) => era)).toEqual([LEGACY, MODERN]);

  // So does a cancellation.
  for (const [era, client] of Object.entries(clients)) {
    const controller = new AbortController();
    const calling = client.callTool({ name: 'gated', arguments: { name: era } }, { signal: controller.signal });
    await gate.reached(era);
    controller.abort();
    await expect(calling).rejects.toThrow(/abort/i);
    await until(() => expect(gate.abandoned).toContain(era));
  }
  expect(lastServerOf('notifications/cancelled')).not.toBe(lastServerOf(`"name":"${LEGACY}"`));

  // One request of a batch is cancelled alone, and only within its session.
  const inSession = (id) => ({ 'mcp-session-id': id, 'mcp-protocol-version': '2025-03-26' });
  const cancel = (requestId) => ({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId } });
  const requests = ['kept', 'dropped'].map((name) => toolCall(name, 'gated', { name }));
  const batch = post(a.url, requests, inSession('mine'));
  await Promise.all([gate.reached('kept'), gate.reached('dropped')]);
  await post(b.url, cancel('kept'), inSession('another'));
  await post(b.url, cancel('dropped'), inSession('mine'));
  await until(() => expect(gate.abandoned).toContain('dropped'));
  gate.open('kept');
  expect((await batch).messages.find(({ id }) => id === 'kept').result.isError).toBeUndefined();

  // A log level holds on both servers.
  const logged = [];
  clients[LEGACY].setNotificationHandler('notifications/message', ({ params }) => void logged.push(params.data));
  await clients[LEGACY].setLoggingLevel('info');
  await proxy.onEach(() => clients[LEGACY].callTool({ name: 'talk', arguments: {} }));
  expect(logged).toEqual(['half way', 'half way']);

  // Tasks are read and cancelled anywhere.
  const ask = async (method, params) => (await askModern(proxy.url, method, params, TASKS)).result;
  const start = (name) => ask('tools/call', { name: 'gated', arguments: { name }, _meta: { 'skillyard/async': true } });
  const [{ taskId: done }, { taskId: unwanted }] = [await start('done'), await start('unwanted')];
  await Promise.all([gate.reached('done'), gate.reached('unwanted')]);
  gate.open('done');
  await ask('tasks/cancel', { taskId: unwanted });
  for (const [taskId, status] of [
    [done, 'completed'],
    [unwanted, 'cancelled'],
  ]) {
    await until(async () =>
      expect(await proxy.onEach(() => ask('tasks/get', { taskId }))).toMatchObject([{ status }, { status }]),
    );
  }

  // A change made on the other server is told on the stream that a client holds.
  for (const [era, verb] of [
    [LEGACY, 'disable'],
    [MODERN, 'enable'],
  ]) {
    const listening = proxy.seen.findLast(({ body }) => (era === LEGACY ? body === '' : body.includes('/listen')));
    changes.clear();
    await [b, a][listening.index].request('POST', `/v1/skills/spare/${verb}`, {});
    await until(() => expect(changes.size).toBe(2));
  }
}, 180_000);
