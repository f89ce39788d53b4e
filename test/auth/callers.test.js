import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { discoverOAuthProtectedResourceMetadata, extractWWWAuthenticateParams } from '@modelcontextprotocol/client';
import { generateKeyPair, UnsecuredJWT } from 'jose';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { runCli } from '../support/cli.js';
import { ECHO, makeProject, skill, writeFiles } from '../support/project.js';
import { OPERATOR } from '../support/runtime.js';
import { until } from '../support/until.js';
import { AUDIENCE, modernMcp, serve, startProvider } from './callers-fixtures.js';

const roles = { user: { allow: ['echo'] }, guest: {} };
const CALL = '/v1/skills/echo/call';
const settings = (more) => ({ 'skillyard.yaml': stringify({ roles, ...more }) });

async function expectRefused({ send }, token, cause) {
  const { status, body, headers } = await send(token, 'POST', CALL, {});
  expect({ status, ...body.error }).toMatchObject({ status: 401, code: 'UNAUTHENTICATED', details: { cause } });
  expect(headers.get('www-authenticate')).toContain('error="invalid_token"');
}

async function callCount({ runtime }) {
  return (await runtime.calls.list(OPERATOR, {})).items.length;
}

const INITIALISED = { 'mcp-protocol-version': '2025-11-25' };

test('a token from the CLI works at once, and its revocation there ends its streams in a running server', async () => {
  const server = await serve(makeProject(skill('echo', ECHO), settings()));
  const { dir, send, open, runtime } = server;
  const { stdout } = await runCli(dir, ['token', 'create', '--user', 'user1', '--role', 'user', '--expires', '2h']);
  expect(stdout).toMatch(/^sky_[\w-]{43}\n$/);
  const token = stdout.trim();
  expect((await send(token, 'POST', CALL, {})).status).toBe(200);
  expect(runtime.access.authenticate(token, 'http')).toEqual({
    tokenId: expect.stringMatching(/^tok_/),
    id: 'user1',
    roles: ['user'],
    door: 'http',
  });

  const other = await server.tokenFor('user2', ['user']);
  const listen = modernMcp('subscriptions/listen', { notifications: { toolsListChanged: true } });
  const streams = [
    await open(token, 'GET', '/mcp', undefined, INITIALISED),
    await open(token, 'POST', '/mcp', ...listen),
  ];
  // The door tells a listening stream by this header, so none may open without it.
  const unnamed = await open(token, 'POST', '/mcp', listen[0], { 'mcp-protocol-version': '2026-07-28' });
  expect(unnamed.status).toBe(400);
  const kept = await open(other, 'GET', '/mcp', undefined, INITIALISED);
  expect(streams.map(({ headers }) => headers.get('content-type'))).toEqual(Array(2).fill('text/event-stream'));
  const endings = Promise.allSettled(streams.map((stream) => stream.text()));

  const [listed] = JSON.parse((await runCli(dir, ['token', 'list', '--json'])).stdout);
  expect(Date.parse(listed.expires_at) - Date.parse(listed.created_at)).toBe(7_200_000);
  expect((await runCli(dir, ['token', 'revoke', listed.id])).status).toBe(0);
  await endings;
  await expectRefused(server, token, 'revoked');
  expect(await callCount(server)).toBe(1);

  writeFiles(dir, settings({ roles: { user: { allow: [] } } }));
  const events = kept.body.pipeThrough(new TextDecoderStream()).getReader();
  await until(async () => (await events.read()).value.includes('list_changed'));
  await events.cancel();
  expect((await send(other, 'GET', '/v1/caller')).body).toEqual({ id: 'user2', roles: ['user'] });
});

test('tokens expire, and cannot take an unknown role or a reserved id', async () => {
  const server = await serve(makeProject(skill('echo', ECHO), settings()));
  const { runtime, tokenFor, send } = server;
  const brief = await tokenFor('user1', ['user'], { lifetimeMs: 1500 });
  await until(async () => (await send(brief, 'GET', '/v1/caller')).status === 401);
  await expectRefused(server, brief, 'expired');
  await expectRefused(server, 'sky_mistyped', 'unknown');
  expect(await callCount(server)).toBe(0);

  await expect(tokenFor('user1', ['usr'])).rejects.toThrow('Did you mean "user"?');
  await expect(tokenFor('user1', ['constructor'])).rejects.toThrow('There is no role');
  await expect(tokenFor('', ['user'])).rejects.toThrow('1 to 255');
  for (const id of ['operator', 'Local', 'trigger', 'anonymous']) {
    await expect(tokenFor(id, ['user'])).rejects.toThrow('own callers');
  }

  const first = await runtime.access.ensureAdminToken();
  expect((await send(first, 'POST', '/v1/tokens/first-admin/revoke')).body.status).toBe('revoked');
  await expectRefused(server, first, 'revoked');
  expect(await runtime.access.ensureAdminToken()).toBeUndefined();

  await runtime.close();
  const files = readdirSync(join(server.dir, '.skillyard'), { withFileTypes: true }).filter((entry) => entry.isFile());
  const stored = files.map(({ name }) => readFileSync(join(server.dir, '.skillyard', name), 'latin1')).join('');
  expect(['first-admin', first, brief].map((text) => stored.includes(text))).toEqual([true, false, false]);
});

test("a provider's JWT is a caller only when all of it checks out", async () => {
  const provider = await startProvider();
  const oidc = {
    issuer: provider.issuer,
    audience: AUDIENCE,
    algorithms: ['ES256'],
    roles_claim: 'realm.groups',
    tenant_claim: 'https://claims.example/org',
    role_map: { staff: 'user' },
    default_role: 'guest',
    scopes: ['skills'],
  };
  const server = await serve(makeProject(skill('echo', ECHO), settings({ access: { oidc } })));
  const { send, url, runtime } = server;
  const callerOf = async (token) => (await send(token, 'GET', '/v1/caller')).body;

  const challenge = extractWWWAuthenticateParams(await server.open(undefined, 'POST', '/mcp', {}));
  expect(challenge.scope).toBe('skills');
  expect(await discoverOAuthProtectedResourceMetadata(`${url}/mcp`, challenge)).toMatchObject({
    resource: `${url}/mcp`,
    authorization_servers: [provider.issuer],
  });

  provider.down = true;
  const staff = await provider.sign({ realm: { groups: ['staff'] }, 'https://claims.example/org': 'acme' });
  expect((await send(staff, 'POST', CALL, {})).status).toBe(503);
  provider.down = false;
  await until(async () => (await callerOf(staff)).id);
  expect(runtime.access.authenticate(staff, 'mcp')).toEqual({
    tokenId: null,
    id: 'user1',
    roles: ['user'],
    tenant: 'acme',
    door: 'mcp',
  });
  expect((await callerOf(await provider.sign({ realm: { groups: ['admin'] } }))).roles).toEqual(['guest']);

  const now = Math.floor(Date.now() / 1000);
  const stranger = await generateKeyPair('ES256');
  for (const [cause, token] of [
    ['expired', provider.sign({ exp: now - 1 })],
    ['wrong_exp', provider.sign({ exp: undefined })],
    ['wrong_nbf', provider.sign({ nbf: now + 500 })],
    ['wrong_aud', provider.sign({ aud: 'https://other.example' })],
    ['wrong_iss', provider.sign({ iss: 'https://other.example' })],
    ['wrong_signature', provider.sign({}, { key: stranger.privateKey })],
    ['wrong_alg', provider.sign({}, { key: new Uint8Array(32), header: { alg: 'HS256' } })],
    ['wrong_alg', new UnsecuredJWT({ iss: provider.issuer, aud: AUDIENCE, sub: 'user1', exp: now + 500 }).encode()],
    ['no_user', provider.sign({ sub: undefined })],
    ['no_tenant', provider.sign({ 'https://claims.example/org': ['acme', 'other'] })],
    ['reserved_user', provider.sign({ sub: 'operator' })],
    ['reserved_user', provider.sign({ sub: 'chat:slack:U1' })],
    ['reserved_user', provider.sign({ sub: 'admin' })],
    ['unknown', 'no-jwt'],
  ]) {
    await expectRefused(server, await token, cause);
  }
  expect(await callCount(server)).toBe(0);
  expect((await send(staff, 'POST', CALL, {})).status).toBe(200);

  await provider.rotate('second');
  const rotated = await provider.sign({ sub: 'user2' });
  await until(async () => (await callerOf(rotated)).id === 'user2');
  const asked = provider.requests;
  const unknownKeys = await Promise.all(
    Array.from({ length: 10 }, (_, n) => provider.sign({}, { header: { kid: `key-${n}` } })),
  );
  await Promise.all(unknownKeys.map((token) => expectRefused(server, token, 'wrong_signature')));
  expect(provider.requests - asked).toBeLessThan(5);

  const expiring = await provider.sign({ exp: Math.floor(Date.now() / 1000) + 2 });
  await server.open(expiring, 'GET', '/mcp', undefined, INITIALISED).then((stream) => stream.text().catch(() => {}));
  await expectRefused(server, expiring, 'expired');

  writeFiles(server.dir, settings({ access: { oidc: { ...oidc, audience: 'another' } } }));
  await until(() => runtime.settings.access.oidc.audience[0] === 'another');
  await expectRefused(server, rotated, 'wrong_aud');
});
