import { createRemoteJWKSet, jwtVerify } from 'jose';
import { expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { makeProject, skill, writeFiles } from '../support/project.js';
import { until } from '../support/until.js';
import { serve } from './callers-fixtures.js';

const VOUCH = 'module.exports = async ({ audience }, context) => ({ token: await context.token(audience) });';
const RELAY = skill('relay', 'module.exports = (input, { invoke }) => invoke("vouch", input);', {
  dependencies: ['vouch'],
});
const ISSUER = 'https://skills.example';

test('context.token names caller, skill and call to another service, and is no token for this one', async () => {
  const settings = `roles: { user: { allow: [vouch, relay] } }\naccess:\n  public_url: ${ISSUER}\n`;
  const { runtime, dir, url, send, tokenFor } = await serve(
    makeProject(skill('vouch', VOUCH, { version: '1.2.0', side_effect: false }), RELAY, { 'skillyard.yaml': settings }),
  );
  const user1 = await tokenFor('user1', ['user'], { tenant: 'acme' });
  const vouch = async (audience) => (await send(user1, 'POST', '/v1/skills/vouch/call', { input: { audience } })).body;
  const keysUrl = `${url}/.well-known/jwks.json`;
  const keys = createRemoteJWKSet(new URL(keysUrl));
  const verify = async (token) => (await jwtVerify(token, keys, { issuer: ISSUER, audience: 'billing' })).payload;

  const { output, call_id } = await vouch('billing');
  const claims = await verify(output.token);
  expect(claims).toMatchObject({ sub: 'user1', tenant: 'acme', skill: 'vouch', skill_version: '1.2.0', call_id });
  expect(claims.exp - claims.iat).toBe(300);
  expect(keys.jwks().keys[0]).not.toHaveProperty('d');
  expect(await vouch('')).toMatchObject({ ok: false });

  const relayed = (await send(user1, 'POST', '/v1/skills/relay/call', { input: { audience: 'billing' } })).body;
  expect(await verify(relayed.output.token)).toMatchObject({ sub: 'user1', roles: ['user'], skill: 'vouch' });

  const elsewhere = await runCli(dir, ['run', 'vouch', '--input', '{"audience":"billing"}', '--json']);
  expect((await verify(JSON.parse(elsewhere.stdout).output.token)).sub).toBe('operator');

  expect((await send(output.token, 'GET', '/v1/caller')).status).toBe(401);
  const trustingItself = `  oidc: { issuer: '${ISSUER}', audience: billing, jwks_url: '${keysUrl}' }`;
  writeFiles(dir, { 'skillyard.yaml': settings + trustingItself });
  await until(() => runtime.settings.access.oidc);
  expect((await send(output.token, 'GET', '/v1/caller')).body.error.details).toEqual({ cause: 'call_token' });
});
