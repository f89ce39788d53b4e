import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ADMIN_TOKEN, spawnCli, startServer } from '../../support/cli.js';
import { makeProject, skill } from '../../support/project.js';
import { OPERATOR, openProject } from '../../support/runtime.js';

const SMALL_HEAP = { env: { NODE_OPTIONS: '--max-old-space-size=192' } };
const HEADERS = { authorization: `Bearer ${ADMIN_TOKEN}`, 'content-type': 'application/json' };
const LONG = { timeout: 90_000 };
const TEXT = 'x'.repeat(6_000_000);
const LISTS = `[${'[[]],'.repeat(3_000_000)}0]`;
const manifest = { side_effect: false, input_schema: { type: 'object' }, limits: { memory_mb: 512 } };
const SKILLS = {
  ...skill('measure', 'module.exports = async ({ text = "" }) => ({ length: text.length });', manifest),
  ...skill('produce', 'module.exports = async ({ length }) => ({ text: "x".repeat(length) });', manifest),
  ...skill('zeros', 'module.exports = async () => ({ list: Array(2_200_000).fill(0) });', manifest),
};

function begin(url, id, headers = {}) {
  const request = httpRequest(`${url}/v1/skills/${id}/call`, {
    method: 'POST',
    headers: { ...HEADERS, ...headers },
    agent: false,
  });
  onTestFinished(() => request.destroy());
  return request.on('error', () => {});
}

async function answerTo(request) {
  const [response] = await once(request, 'response');
  return json(response);
}

test('more large inputs than the heap holds all get their turn, and too many values are refused', LONG, async () => {
  const { url, request } = await startServer(makeProject(SKILLS), [], SMALL_HEAP);
  const body = Buffer.from(JSON.stringify({ input: { text: TEXT } }));
  const large = Array.from({ length: 20 }, () => answerTo(begin(url, 'measure').end(body)));
  expect((await request('POST', '/v1/skills/measure/call', {})).body.output).toEqual({ length: 0 });
  for (const { output, error } of await Promise.all(large)) expect(output ?? error).toEqual({ length: TEXT.length });

  for (const path of ['/v1/skills/measure/call', '/mcp']) {
    const refused = await fetch(url + path, { method: 'POST', headers: HEADERS, body: `{"input":{"a":${LISTS}}}` });
    expect((await refused.json()).error).toMatchObject({ code: 'TOO_LARGE', details: { max_values: 2_097_152 } });
  }
  expect((await request('POST', '/v1/skills/zeros/call', {})).body.error.code).toBe('TOO_LARGE');
});

test('a sender that stalls and readers that never read lose their room to those who wait', LONG, async () => {
  const { url, request } = await startServer(makeProject(SKILLS), [], SMALL_HEAP);
  const stalled = begin(url, 'measure', { 'content-length': 16_000_000 });
  const refusal = answerTo(stalled);
  // More than the kernel buffers, so the server has begun to read.
  await new Promise((resolve) => stalled.write(Buffer.alloc(15_000_000, ' '), resolve));
  const waited = request('POST', '/v1/skills/measure/call', { input: { text: TEXT } });

  const unread = [];
  for (let count = 0; count < 3; count++) {
    const [response] = await once(begin(url, 'produce').end('{"input":{"length":15000000}}'), 'response');
    unread.push(response.on('error', () => {}));
  }
  expect((await request('POST', '/v1/skills/produce/call', { input: { length: 1 } })).body.output).toEqual({
    text: 'x',
  });
  await expect(json(unread[0])).rejects.toThrow('aborted');
  expect((await waited).body.output).toEqual({ length: TEXT.length });
  expect((await refusal).error).toMatchObject({ code: 'OVERLOADED', details: { limit: 'bytes_in_flight' } });
});

test('a backlog of more large async calls than the heap holds is run to its end', LONG, async () => {
  const dir = makeProject(SKILLS);
  const { runtime } = await openProject(dir, { longLived: false });
  const ids = [];
  for (let count = 0; count < 22; count++)
    ids.push((await runtime.submit({ skill: 'measure', input: { text: TEXT }, caller: OPERATOR })).call_id);
  const { request } = await startServer(dir, [], SMALL_HEAP);
  for (const id of ids) {
    const output = async () => (await request('GET', `/v1/calls/${id}`)).body.result?.output;
    await vi.waitFor(async () => expect(await output()).toEqual({ length: TEXT.length }), { ...LONG, interval: 300 });
  }
});

test('over stdio, large requests wait while a small one and a cancellation pass them', LONG, async () => {
  const { child, output, exited } = spawnCli(makeProject(SKILLS), ['mcp'], SMALL_HEAP);
  const line = (message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`;
  const call = (id, input) => line({ id, method: 'tools/call', params: { name: 'measure', arguments: input } });
  const params = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'test', version: '1' } };
  child.stdin.write(line({ id: 'open', method: 'initialize', params }));
  await vi.waitFor(() => expect(output.stdout).toContain('"open"'), LONG);
  const ids = Array.from({ length: 12 }, (_, id) => id);
  for (const id of ids) child.stdin.write(call(id, { text: TEXT }));
  child.stdin.write(
    call('dropped', { text: TEXT }) + line({ method: 'notifications/cancelled', params: { requestId: 'dropped' } }),
  );
  child.stdin.end(call('small', {}) + call('lists', 0).replace(':0}', `:{"a":${LISTS}}}`));
  expect(await exited).toBe(0);
  const answers = new Map(
    output.stdout
      .trim()
      .split('\n')
      .map((text) => JSON.parse(text))
      .map((each) => [each.id, each]),
  );
  for (const id of ids) expect(answers.get(id).result.structuredContent).toEqual({ length: TEXT.length });
  expect(answers.get('small').result.structuredContent).toEqual({ length: 0 });
  expect(answers.get('lists').error.message).toMatch(/^TOO_LARGE: .* values/);
  expect(answers.has('dropped')).toBe(false);
});
