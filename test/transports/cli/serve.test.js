import { expect, test } from 'vitest';
import { runCli, spawnCli, startServer } from '../../support/cli.js';
import { startMock } from '../../support/mock-server.js';
import { ECHO, makeProject, skill } from '../../support/project.js';

const PATIENT = { timeout: 30_000 };

/** A server with one call in flight, which ends when `upstream` is answered. */
async function startBusyServer() {
  const held = [];
  const mock = await startMock((_, response) => held.push(response));
  const code = `module.exports = async () => ({ text: await (await fetch('${mock.url}')).text() });`;
  const server = await startServer(
    makeProject(skill('slow', code, { network_policy: { allowed_hosts: [mock.host] } })),
  );
  const reply = server.request('POST', '/v1/skills/slow/call', { input: {} }).catch((error) => error);
  await expect.poll(() => held.length, PATIENT).toBe(1);
  return { ...server, reply, upstream: held[0] };
}

test('the first admin token is shown once, on stderr, and works', async () => {
  const dir = makeProject(skill('echo', ECHO));
  const env = { SKILLYARD_ADMIN_TOKEN: undefined };
  const first = await startServer(dir, [], { env });
  first.child.kill('SIGINT');
  expect(await first.exited).toBe(0);
  expect(first.output.stdout).toMatch(/^listening on http:\/\/127\.0\.0\.1:\d+\n$/);
  const [, token] = /Admin token.*: (\S+)/.exec(first.output.stderr);

  const second = await startServer(dir, ['--json'], { env });
  const { status } = await second.request('GET', '/v1/skills', undefined, { authorization: `Bearer ${token}` });
  expect(status).toBe(200);
  expect(JSON.parse(second.output.stdout).url).toBe(second.url);
  expect(second.output.stderr).not.toContain('Admin token');
});

test('--anonymous admits callers on loopback, and is refused elsewhere', async () => {
  const dir = makeProject(skill('echo', ECHO));
  const { url } = await startServer(dir, ['--anonymous']);
  expect((await fetch(`${url}/v1/skills`)).status).toBe(200);
  const refused = await runCli(dir, ['serve', '--anonymous', '--host', '0.0.0.0', '--port', '0']);
  expect(refused).toEqual({ status: 2, stdout: '', stderr: expect.stringContaining('loopback only') });
});

test('a port in use ends serve, before it makes a token that nobody would keep', async () => {
  const port = String((await startMock()).server.address().port);
  const run = await runCli(makeProject(), ['serve', '--port', port], { env: { SKILLYARD_ADMIN_TOKEN: undefined } });
  expect(run).toEqual({ status: 1, stdout: '', stderr: expect.stringContaining(port) });
  expect(run.stderr).not.toMatch(/Admin token|unexpectedly/);
});

test('SIGTERM lets a running call finish', async () => {
  const { child, output, exited, reply, upstream } = await startBusyServer();
  child.kill('SIGTERM');
  await expect.poll(() => output.stderr, PATIENT).toContain('Stopping');
  upstream.end('finished');
  expect((await reply).body).toMatchObject({ ok: true, output: { text: 'finished' } });
  expect(await exited).toBe(0);
});

test('a second signal does not wait', async () => {
  const { child, output, exited, reply } = await startBusyServer();
  child.kill('SIGTERM');
  await expect.poll(() => output.stderr, PATIENT).toContain('Stopping');
  child.kill('SIGINT');
  expect(await exited).toBe(1);
  expect(await reply).toBeInstanceOf(Error);
});

test('mcp offers the tagged skills as "local", keeps stdout for the protocol, and ends with stdin', async () => {
  const code = "module.exports = (input, { userId }) => { console.log('chatter'); return { userId }; };";
  const dir = makeProject(skill('who', code, { tags: ['people'] }), skill('echo', ECHO));
  const { child, output, exited } = spawnCli(dir, ['mcp', '--tags', 'people']);
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const messages = () =>
    output.stdout
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const request = async (id, method, params) => {
    send({ id, method, params });
    const reply = () => messages().find((message) => message.id === id);
    await expect.poll(reply, PATIENT).toBeDefined();
    return reply().result;
  };

  const clientInfo = { name: 'test', version: '1.0.0' };
  await request(1, 'initialize', { protocolVersion: '2025-11-25', capabilities: {}, clientInfo });
  send({ method: 'notifications/initialized' });
  expect((await request(2, 'tools/list')).tools).toMatchObject([{ name: 'who' }]);
  const { content } = await request(3, 'tools/call', { name: 'who', arguments: {} });
  expect(JSON.parse(content[0].text)).toEqual({ userId: 'local' });

  child.stdin.end();
  expect(await exited).toBe(0);
  expect(output.stderr).toContain('[who] chatter');
  expect(messages().map(({ jsonrpc }) => jsonrpc)).toEqual(['2.0', '2.0', '2.0']);
});
