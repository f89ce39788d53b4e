import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { ROUTES } from '../../../src/transports/http/routes/index.js';
import { Site } from '../../../src/transports/http/site.js';
import { ADMIN_TOKEN, runCli, startServer } from '../../support/cli.js';
import { ECHO, makeProject, skill } from '../../support/project.js';

const ADMIN = { authorization: `Bearer ${ADMIN_TOKEN}` };
const CALL = '/v1/skills/echo/call';

/** Unlike `fetch`, this can set Host and leave a body unfinished. */
async function send(url, method, path, headers, write = (request) => request.end()) {
  const request = httpRequest(url + path, { method, headers });
  onTestFinished(() => request.on('error', () => {}).destroy());
  write(request);
  const [response] = await once(request, 'response');
  const body = response.statusCode === 204 ? undefined : await json(response);
  return { status: response.statusCode, headers: response.headers, code: body?.error?.code };
}

test('every route but the health checks wants our Host and our Origin, and all but the public ones a token', async () => {
  const settings = { 'skillyard.yaml': 'http: { allowed_origins: ["https://app.example"] }' };
  const { url } = await startServer(makeProject(skill('echo', ECHO), settings));
  expect(ROUTES.filter(({ probe }) => probe).map(({ path }) => path)).toEqual(['/healthz', '/readyz']);
  const refusals = [
    [{}, 401],
    [{ authorization: 'Bearer wrong' }, 401],
    [{ authorization: ADMIN_TOKEN }, 401],
    [{ ...ADMIN, host: 'other.example' }, 403],
    [{ ...ADMIN, origin: 'https://other.example' }, 403],
  ];
  for (const { method, path, probe, public: isPublic } of ROUTES) {
    for (const [headers, status] of refusals) {
      if (isPublic && status === 401) continue;
      const expected = probe ? { status: 200 } : { status, code: status === 401 ? 'UNAUTHENTICATED' : 'FORBIDDEN' };
      expect(await send(url, method, path.replace(/\{\w+\}/, 'echo'), headers), path).toMatchObject(expected);
    }
  }
  expect((await send(url, 'POST', '/mcp', {})).headers['www-authenticate']).toMatch(/^Bearer/);
  expect(await send(url, 'GET', '/nowhere', ADMIN)).toMatchObject({ status: 404, code: 'NOT_FOUND' });
  expect(await send(url, 'GET', CALL, ADMIN)).toMatchObject({ status: 405, headers: { allow: 'POST' } });

  const origin = 'https://app.example';
  expect(await send(url, 'OPTIONS', CALL, { origin, 'access-control-request-headers': 'authorization' })).toMatchObject(
    {
      status: 204,
      headers: { 'access-control-allow-origin': origin, 'access-control-allow-headers': 'authorization' },
    },
  );

  const taken = await runCli(makeProject(), ['serve', '--port', new URL(url).port]);
  expect(taken.status).not.toBe(0);
  expect(taken.stderr).toMatch(/port \d+ is already in use.*--port/);
});

test('an anonymous caller may list and call, and nothing more', async () => {
  const { url } = await startServer(makeProject(skill('echo', ECHO)), ['--anonymous']);
  expect((await send(url, 'POST', CALL, {})).status).toBe(200);
  expect((await send(url, 'GET', '/v1/skills', {})).status).toBe(200);
  expect((await send(url, 'POST', '/v1/skills/echo/disable', {})).code).toMatch(/FORBIDDEN|UNAUTHENTICATED/);
  expect((await send(url, 'POST', CALL, { authorization: 'Basic YTpi' })).status).toBe(401);
});

test('a body past the limit is refused before it has all come, and only after the token is checked', async () => {
  const { url } = await startServer(
    makeProject(skill('echo', ECHO), { 'skillyard.yaml': 'limits: { input_bytes: 2048 }' }),
  );
  const declared = { 'content-length': 1e9 };
  const headersOnly = (request) => request.flushHeaders();
  for (const path of [CALL, '/mcp']) {
    expect((await send(url, 'POST', path, declared, headersOnly)).status).toBe(401);
    expect(await send(url, 'POST', path, { ...ADMIN, ...declared }, headersOnly)).toMatchObject({ code: 'TOO_LARGE' });
    expect((await send(url, 'POST', path, ADMIN, (request) => request.write(' '.repeat(200_000)))).status).toBe(413);
  }
  const asksFirst = { ...ADMIN, expect: '100-continue' };
  expect(
    (await send(url, 'POST', CALL, asksFirst, (request) => request.on('continue', () => request.end('{}')))).status,
  ).toBe(200);
});

test.each([
  ['127.0.0.1', { host: 'LocalHost:8080' }, true],
  ['127.0.0.1', { host: '[::1]:3001' }, true],
  ['127.0.0.1', { host: 'tools.example' }, true],
  ['127.0.0.1', { host: 'a.team.example:443' }, true],
  ['127.0.0.1', { host: 'notteam.example' }, false],
  ['127.0.0.1', { host: 'localhost.other.example:3001' }, false],
  ['127.0.0.1', { host: 'other.example@localhost' }, false],
  ['127.0.0.1', { host: '192.0.2.7:3001' }, false],
  ['127.0.0.1', {}, false],
  ['0.0.0.0', { host: '192.0.2.7:8080' }, true],
  ['::', { host: '[2001:db8::7]' }, true],
  ['0.0.0.0', { host: 'other.example:3001' }, false],
  ['0.0.0.0', { host: '192.0.2.7:3001', origin: 'http://192.0.2.7:3001' }, true],
  ['0.0.0.0', { host: '192.0.2.7:3001', origin: 'http://192.0.2.8:3001' }, false],
  ['127.0.0.1', { host: 'tools.example', origin: 'https://tools.example' }, true],
  ['127.0.0.1', { host: '127.0.0.1:3001', origin: 'http://localhost:3001' }, true],
  ['127.0.0.1', { host: '127.0.0.1:3001', origin: 'http://localhost:5173' }, false],
  ['127.0.0.1', { host: '127.0.0.1:3001', origin: 'null' }, false],
])('a server on %s given %j admits it: %s', (address, headers, admitted) => {
  const settings = { allowed_hosts: ['Tools.example', '*.team.example'], allowed_origins: [] };
  const check = () => new Site(address, { address, port: 3001 }).check(headers, settings);
  if (admitted) expect(check()).toBeUndefined();
  else expect(check).toThrow(/http\.allowed_(hosts|origins)/);
});
