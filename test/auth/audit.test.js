import { expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { ECHO, makeProject, skill, writeFiles } from '../support/project.js';
import { OPERATOR } from '../support/runtime.js';
import { until } from '../support/until.js';
import { serve } from './callers-fixtures.js';

test('changes and refusals are recorded, and a flood of refusals displaces no change', async () => {
  const { runtime, dir, send, tokenFor } = await serve(
    makeProject(skill('echo', ECHO), { 'skillyard.yaml': 'roles: { guest: {} }' }),
  );
  const [admin, guest] = [await tokenFor('root', ['admin']), await tokenFor('user1', ['guest'])];
  const read = async (query = '') => (await send(admin, 'GET', `/v1/audit?${query}`)).body;
  await send(admin, 'POST', '/v1/skills/echo/deprecate', {});
  for (let turn = 0; turn < 3; turn++) await send(guest, 'POST', '/v1/skills/echo/call', {});
  await send(guest, 'GET', '/v1/audit');
  await send('sky_mistyped', 'GET', '/v1/skills');

  const { items } = await read();
  expect(items).toMatchObject([
    { actor: 'anonymous', action: 'authentication.failed', subject: 'unknown', detail: { address: '127.0.0.1' } },
    { actor: 'user1', action: 'admin.refused', subject: 'read the audit log' },
    { actor: 'user1', door: 'http', action: 'call.refused', subject: 'echo', times: 3 },
    { actor: 'root', action: 'skill.deprecated', subject: 'echo' },
    { actor: 'operator', action: 'token.created', detail: { user: 'user1', roles: ['guest'] } },
    { actor: 'operator', action: 'token.created' },
  ]);
  expect(JSON.stringify(items)).not.toContain('sky_');
  const page = await read('action=token&limit=1');
  expect([...page.items, ...(await read(`action=token&cursor=${page.next_cursor}`)).items]).toEqual(items.slice(4));
  expect(JSON.parse((await runCli(dir, ['audit', '--actor', 'user1', '--json'])).stdout)).toEqual(items.slice(1, 3));

  const { audit } = runtime.access;
  const refuse = (id, subject) => audit.note({ actor: { id, door: 'http' }, action: 'call.refused', subject });
  for (let turn = 0; turn < 5000; turn++) refuse('noisy', `skill-${turn}`);
  refuse('quiet', 'echo');
  const noisy = (await read('actor=noisy')).items;
  expect([noisy.length, noisy.reduce((sum, { times }) => sum + times, 0)]).toEqual([61, 5000]);
  expect((await read('actor=quiet')).items).toMatchObject([{ action: 'call.refused' }]);

  const kept = async () => (await audit.list(OPERATOR, {})).items.map(({ action }) => action);
  writeFiles(dir, { 'skillyard.yaml': 'audit: { max_refusals: 1 }' });
  await until(() => runtime.settings.audit.max_refusals === 1);
  expect(await kept()).toEqual(['call.refused', 'skill.deprecated', 'token.created', 'token.created']);
  writeFiles(dir, { 'skillyard.yaml': 'audit: { retention_days: 0.000001 }' });
  await until(async () => (await kept()).length === 0);
});
