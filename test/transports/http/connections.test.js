import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { connect } from 'node:net';
import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { ADMIN_TOKEN, startServer } from '../../support/cli.js';
import { makeProject } from '../../support/project.js';
import { connectTo, MODERN, post, startGate, toolCall, until, viaSdk } from '../mcp/fixtures.js';

const HEADERS = {
  authorization: `Bearer ${ADMIN_TOKEN}`,
  'content-type': 'application/json',
  accept: 'application/json, text/event-stream',
};
const CALL = '/v1/skills/gated/call';

function begin(url, body) {
  return httpRequest(url, { method: 'POST', headers: HEADERS })
    .on('error', () => {})
    .end(JSON.stringify(body));
}

test('a dropped connection stops a call without side effects', async () => {
  const gate = await startGate();
  const { url } = await startServer(makeProject(gate.files));
  const request = begin(url + CALL, { input: { name: 'dropped' } });
  await gate.reached('dropped');
  request.destroy();
  await until(() => expect(gate.abandoned).toEqual(['dropped']));
});

test('a dropped connection is no cancellation: an effect goes on, and the resent MCP call gets its result', async () => {
  const gate = await startGate({ side_effect: true });
  const server = await startServer(makeProject(gate.files));
  for (const [name, route] of [
    ['direct', (message) => message],
    ['sdk', viaSdk],
  ]) {
    const call = route(toolCall(1, 'gated', { name }));
    const request = begin(`${server.url}/mcp`, call);
    await gate.reached(name);
    request.destroy();
    // The server has seen the drop by the time that it answers a later request.
    await server.request('GET', '/readyz');
    gate.open(name);
    const [{ result }] = (await post(server.url, call)).messages;
    expect(result).toMatchObject({ structuredContent: { name }, _meta: { 'skillyard/replayed': true } });
  }
  expect(gate.abandoned).toEqual([]);
});

test('shutdown ends listening streams and idle connections, and lets every answer out whole', async () => {
  const gate = await startGate();
  const { url, child, exited } = await startServer(makeProject(gate.files));
  const size = 12_000_000;
  const unread = once(begin(url + CALL, { input: { name: 'unread', size } }), 'response');
  await gate.reached('unread');
  gate.open('unread');
  const [longAnswer] = await unread;

  const idle = connect(new URL(url).port, '127.0.0.1').resume();
  const legacyStream = await fetch(`${url}/mcp`, { headers: { ...HEADERS, 'mcp-protocol-version': '2025-11-25' } });
  const subscription = await (await connectTo(`${url}/mcp`, MODERN)).listen({ toolsListChanged: true });
  const rest = once(begin(url + CALL, { input: { name: 'rest' } }), 'response');
  const direct = post(url, toolCall(1, 'gated', { name: 'direct' }));
  const sdk = post(url, viaSdk(toolCall(1, 'gated', { name: 'sdk' }, MODERN)));
  const names = ['rest', 'direct', 'sdk'];
  await Promise.all(names.map(gate.reached));

  child.kill('SIGTERM');
  await Promise.all([once(idle, 'close'), legacyStream.text(), subscription.closed]);
  await expect(fetch(`${url}/healthz`)).rejects.toThrow();
  names.forEach(gate.open);
  expect((await json((await rest)[0])).output).toEqual({ name: 'rest' });
  expect((await direct).messages[0].result.structuredContent).toEqual({ name: 'direct' });
  expect((await sdk).messages[0].result.structuredContent).toEqual({ name: 'sdk' });
  expect((await json(longAnswer)).output.filler).toHaveLength(size);
  expect(await exited).toBe(0);
});
