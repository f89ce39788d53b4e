import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeProject } from '../support/project.js';
import { OPERATOR, openProject } from '../support/runtime.js';
import { importFrom, writtenText } from './mcp/import-from.js';
import { listen, modern, sessionful, sse, withOAuth } from './mcp/remote.js';

const ANN = { id: 'ann', roles: ['admin'], door: 'http' };
const browser = (link) => fetch(link);

test('servers of each transport import, keep their sessions, and give large integers whole', async () => {
  const sessions = new Map();
  const keyed = (handle) => (request) =>
    request.headers.get('x-api-key') === 'the-api-key' ? handle(request) : new Response(null, { status: 401 });
  let strays = 0;
  const elsewhere = await listen(() => new Response(null, { status: 400 + strays++ }));
  const headers = { 'X-Api-Key': 'the-api-key' };
  const servers = {
    modern: { url: `${await listen(keyed(modern()))}/mcp`, headers },
    older: { url: `${await listen(keyed(sessionful(sessions)))}/mcp?token=a-token-in-the-url`, headers },
    oldest: { url: `${await listen(keyed(sse()))}/sse`, headers },
    wrong: { url: `${await listen(keyed(modern()))}/mcp`, headers: { 'X-Api-Key': 'another-key' } },
    moved: { url: await listen(() => Response.redirect(elsewhere, 307)), headers },
    astray: { type: 'sse', url: await listen(sse(elsewhere)), headers },
    page: { url: await listen(() => new Response('<html>')) },
  };
  const dir = makeProject({ 'mcp.json': JSON.stringify({ servers }) });
  const report = await importFrom(dir, ['mcp.json']);
  expect(report.others.map(({ name, reason }) => `${name}: ${reason}`)).toEqual([
    expect.stringMatching(/^wrong: .*401/),
    expect.stringMatching(/^moved: .*another origin/),
    expect.stringMatching(/^astray: .*another origin/),
    expect.stringMatching(/^page: .*not MCP/),
  ]);
  expect(strays).toBe(0);
  expect(writtenText(dir) + JSON.stringify(report)).not.toMatch(/the-api-key|in-the-url/);

  const { call, runtime } = await openProject(dir, { longLived: false });
  const data = (count) => ({ output: { data: { count, id: '9007199254740993' } } });
  expect(await call('modern-count', { region: 'Zürich' })).toMatchObject(data(1));
  for (const id of ['older-count', 'oldest-count']) {
    expect(await call(id)).toMatchObject(data(1));
    expect(await call(id)).toMatchObject(data(2));
    expect(await call(id, {}, { caller: ANN })).toMatchObject(data(1));
  }
  sessions.clear();
  expect(await call('older-count')).toMatchObject({ ...data(1), degraded: { reason: 'server_restarted' } });
  expect((await runtime.skills.check(OPERATOR)).problems.filter(({ message }) => /server/.test(message))).toEqual([]);
  await runtime.close();

  appendFileSync(join(dir, 'skillyard.yaml'), 'skills: { modern-count: { allowed_hosts: [] } }\n');
  const closed = await openProject(dir, { longLived: false });
  expect((await closed.call('modern-count')).error.code).toBe('NETWORK_DENIED');
});

test('OAuth is found by discovery, and each user calls with a token of their own', async () => {
  const used = [];
  const url = `${await listen(withOAuth(modern(), { used }))}/mcp`;
  const dir = makeProject();
  expect((await importFrom(dir, [url])).error.message).toContain('--oauth');
  expect(await importFrom(dir, [url, '--oauth'], { browser })).toMatchObject({ skills: [{ id: 'remote-count' }] });
  expect(await importFrom(dir, [url])).toMatchObject({ skills: [{ status: 'unchanged' }] });
  expect(writtenText(dir)).not.toContain('access-token');

  const { call, runtime } = await openProject(dir);
  expect((await call('remote-count', {}, { caller: ANN })).error.message).toContain('REMOTE_ACCOUNT/connect');
  await connect(runtime, ANN);
  for (const [caller, token] of [
    [ANN, 'Bearer access-token-2'],
    [OPERATOR, 'Bearer access-token-1'],
  ]) {
    used.length = 0;
    expect(await call('remote-count', {}, { caller })).toMatchObject({ ok: true });
    expect(new Set(used)).toEqual(new Set([token]));
  }
});

test("a provider that registers no clients takes the operator's, whose secret stays in the store", async () => {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const client = {
    id: 'ours',
    secret: 'the-client-secret',
    redirect: `http://127.0.0.1:${probe.address().port}/v1/oauth/callback`,
  };
  probe.close();
  const url = `${await listen(withOAuth(sessionful(), { client }))}/mcp`;
  const auth = { CLIENT_ID: client.id, CLIENT_SECRET: client.secret };
  const dir = makeProject({ 'mcp.json': JSON.stringify({ mcpServers: { remote: { url, auth } } }) });
  const options = ['--oauth', '--redirect-url', client.redirect];
  expect(
    (await importFrom(dir, [url, ...options, '--dry-run'], { browser }).then(({ error }) => error)).message,
  ).toContain('--client-id');
  expect(await importFrom(dir, ['mcp.json', ...options], { browser })).toMatchObject({ others: [] });
  expect(writtenText(dir)).not.toContain(client.secret);

  const { call, runtime } = await openProject(dir);
  await expect(connect(runtime, ANN, { iss: 'https://other.test' })).rejects.toThrow('another provider');
  await connect(runtime, ANN);
  expect(await call('remote-count', {}, { caller: ANN })).toMatchObject({ ok: true });
});

async function connect(runtime, caller, changes = {}) {
  const users = await runtime.secrets.ofUsers();
  const { url } = await users.connect(caller, 'REMOTE_ACCOUNT');
  const back = new URL((await fetch(url, { redirect: 'manual' })).headers.get('location'));
  const { code } = await users.callback({ ...Object.fromEntries(back.searchParams), ...changes });
  await users.confirm(caller, 'REMOTE_ACCOUNT', code);
}
