import { hash } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { runCli, startServer } from '../support/cli.js';
import { startMock } from '../support/mock-server.js';
import { makeProject } from '../support/project.js';
import { settings, stateOf, teller, told } from './support.js';

const env = { NO_COLOR: '1' };

/** Gives a function that sends requests as a new user, to `server` unless another is named. */
async function signIn(dir, server, user) {
  const token = (await runCli(dir, ['token', 'create', '--user', user, '--role', 'staff'], { env })).stdout.trim();
  return (method, path, body, to = server) => to.request(method, path, body, { authorization: `Bearer ${token}` });
}

/** Checks PKCE and the client, and honours each code and refresh token once. */
async function startProvider() {
  const provider = { challenge: '', refresh: '', issued: 0, lifetimes: [], down: false };
  const { url } = await startMock(async (request, response) => {
    const form = Object.fromEntries(new URLSearchParams(await text(request)));
    if (provider.down) return response.writeHead(503).end();
    const proven =
      form.grant_type === 'refresh_token'
        ? form.refresh_token === provider.refresh
        : form.code === 'the-code' && hash('sha256', form.code_verifier, 'base64url') === provider.challenge;
    if (!proven || request.headers.authorization !== `Basic ${btoa('client:client-secret')}`) {
      return response.writeHead(400).end('{"error":"invalid_grant"}');
    }
    provider.refresh = `refresh-token-${++provider.issued}`;
    const tokens = { access_token: `access-token-${provider.issued}`, refresh_token: provider.refresh };
    // Slow enough for every caller to arrive while the renewal is under way.
    const delayMs = form.refresh_token ? 200 : 0;
    setTimeout(() => response.end(JSON.stringify({ ...tokens, expires_in: provider.lifetimes.shift() })), delayMs);
  });
  return Object.assign(provider, { url });
}

test('the command line and HTTP manage secrets, and give no value back', async () => {
  const dir = makeProject(
    teller('tell', ['KEY'], { network_policy: { allowed_hosts: ['api.example.com'] } }),
    settings({}),
  );
  const cli = (args, stdin) => runCli(dir, ['secret', ...args], { env, stdin });
  const server = await startServer(dir, ['--anonymous'], { env });
  const user1 = await signIn(dir, server, 'user1');
  const read = async (send, more) => told((await send('POST', '/v1/skills/tell/call', { input: {}, ...more })).body);

  const stored = await cli(['set', 'KEY', '--skill', 'tell'], '\ufeff hidden-of-skill \r\n');
  expect(stored.stdout).toBe(
    'Stored KEY. Granted KEY to tell in skills/tell, which may reach api.example.com.\n' +
      'To keep the value out of the skill, seal it with "skillyard secret grant KEY --skill tell --host api.example.com".\n',
  );
  expect(await read(user1)).toEqual({ KEY: 'hidden-of-skill' });
  const inArguments = await cli(['set', 'KEY', 'hidden-in-arguments']);
  expect(inArguments).toMatchObject({ status: 2, stderr: expect.stringContaining('stdin') });

  await user1('POST', '/v1/me/secrets/KEY', { value: 'hidden-of-user1', session_id: 's' });
  expect(await read(user1, { session_id: 's' })).toEqual({ KEY: 'hidden-of-user1' });
  await server.request('POST', '/v1/secrets/KEY', { value: 'hidden-of-project' });
  const listed = await cli(['list']);
  expect(listed.stdout).toMatch(/KEY +project \(store\), tell \(store\), 1 user +tell/);
  const shown = [
    await server.request('GET', '/v1/secrets'),
    await user1('GET', '/v1/me/secrets'),
    await server.request('GET', '/v1/audit'),
  ];
  expect(shown.map(({ body }) => body.items.length > 0)).toEqual([true, true, true]);
  expect(JSON.stringify([shown, listed, inArguments, server.output]) + stateOf(dir)).not.toMatch(/hidden-(of|in)/);

  for (const [method, path, body] of [
    ['GET', ''],
    ['POST', '/KEY', { value: 'long-enough' }],
    ['DELETE', '/KEY'],
    ['POST', '/KEY/grant', { skill: 'tell' }],
    ['POST', '/KEY/revoke', { skill: 'tell' }],
  ]) {
    expect((await user1(method, '/v1/secrets'.concat(path), body)).status).toBe(403);
  }
  expect((await fetch(`${server.url}/v1/me/secrets`)).status).toBe(401);
  expect((await user1('POST', '/v1/me/secrets/UNWANTED', { value: 'long-enough' })).status).toBe(404);
  expect((await user1('POST', '/v1/me/secrets/KEY', { value: 'short' })).status).toBe(400);
  expect((await server.request('DELETE', '/v1/secrets/KEY?user=')).status).toBe(400);

  expect((await user1('DELETE', '/v1/me/secrets/KEY?session_id=s')).status).toBe(200);
  await server.request('DELETE', '/v1/secrets/KEY?skill=tell');
  await server.request('POST', '/v1/secrets/KEY/grant', { skill: 'tell' });
  expect(await read(user1, { session_id: 's' })).toEqual({ KEY: 'hidden-of-project' });
  await cli(['revoke', 'KEY', '--skill', 'tell']);
  expect(await read(user1)).toBe('not_granted');
});

test('a user connects an account, and two servers renew its token once', async () => {
  const provider = await startProvider();
  const oauth = {
    authorize_url: `${provider.url}/authorize?prompt=consent`,
    token_url: `${provider.url}/token`,
    redirect_url: 'http://127.0.0.1/v1/oauth/callback',
    client_id: 'client',
    client_secret: 'client-secret',
    scopes: ['read', 'write'],
  };
  const dir = makeProject(teller('tell', ['KEY']), settings({ names: { KEY: { oauth } } }));
  const servers = await Promise.all([1, 2].map(() => startServer(dir, [], { env })));
  const [user1, user2] = await Promise.all(['user1', 'user2'].map((user) => signIn(dir, servers[0], user)));
  const call = async (send, to) => (await send('POST', '/v1/skills/tell/call', { input: {} }, to)).body;
  const callback = (state, rest = 'code=the-code&iss=x') =>
    fetch(`${servers[1].url}/v1/oauth/callback?state=${state}&${rest}`);
  const confirm = async (send, code) => (await send('POST', '/v1/me/secrets/KEY/confirm', { code })).status;
  const begin = async () => {
    const query = Object.fromEntries(
      new URL((await user1('POST', '/v1/me/secrets/KEY/connect', {})).body.url).searchParams,
    );
    provider.challenge = query.code_challenge;
    return query;
  };
  await servers[0].request('POST', '/v1/secrets/KEY/grant', { skill: 'tell' });
  expect((await call(user1)).error.message).toContain('POST /v1/me/secrets/KEY/connect');
  expect(await (await callback((await begin()).state, 'error=access_denied')).text()).toContain('access_denied');

  provider.lifetimes = [0.001, 3600];
  const query = await begin();
  expect(query).toMatchObject({ prompt: 'consent', scope: 'read write', code_challenge_method: 'S256' });
  expect((await callback('made-up')).status).toBe(400);
  const { code } = await (await callback(query.state)).json();
  expect((await callback(query.state)).status).toBe(400);
  expect(told(await call(user1))).toBe('no_value');
  expect([await confirm(user2, code), await confirm(user1, 'wrong'), await confirm(user1, code)]).toEqual([
    400, 400, 200,
  ]);

  const results = await Promise.all([0, 1, 0, 1, 0, 1].map((index) => call(user1, servers[index])));
  expect(results.map((result) => told(result))).toEqual(Array(6).fill({ KEY: 'access-token-2' }));
  expect(provider.issued).toBe(2);
  expect(told(await call(user2))).toBe('no_value');

  provider.lifetimes = [0.001, 0.001];
  await confirm(user1, (await (await callback((await begin()).state)).json()).code);
  provider.down = true;
  expect(told(await call(user1))).toBe('source_failed');
  Object.assign(provider, { down: false, refresh: 'revoked' });
  expect(told(await call(user1))).toBe('disconnected');
  expect(/(access|refresh)-token-\d/.test(stateOf(dir) + JSON.stringify(servers.map(({ output }) => output)))).toBe(
    false,
  );
});
