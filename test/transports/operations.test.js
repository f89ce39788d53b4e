import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { OPERATIONS } from '../../src/operations/table.js';
import { serve } from '../auth/callers-fixtures.js';
import { ECHO, makeProject, skill } from '../support/project.js';
import { openYard, startYard } from '../support/yard.js';

const VALUE = 'a-value-of-the-project';
const ROLES = {
  'skillyard.yaml': stringify({ roles: { member: { allow: ['echo', 'pay', 'api'] }, approver: { approve: ['pay'] } } }),
};
const PAY = skill('pay', ECHO, { approval_required: true });
const MEMBER = { id: 'user1', roles: ['member'] };
const APPROVER = { id: 'user2', roles: ['approver'] };

test('no two operations share a name, route, method or command', () => {
  for (const keyOf of [(o) => o.name, (o) => o.route, (o) => o.method, (o) => o.command?.usage]) {
    const keys = OPERATIONS.map(keyOf).filter(Boolean);
    expect(keys).toEqual([...new Set(keys)]);
  }
});

test('the library approves and rejects, but never a call of its own caller', async () => {
  const { yard } = await startYard(PAY, ROLES);
  const first = await yard.call('pay', { n: 1 }, { as: MEMBER });
  const second = await yard.call('pay', { n: 2 }, { as: MEMBER });
  const own = await yard.call('pay', { n: 3 });
  expect(await yard.approvals.list({ as: APPROVER })).toMatchObject([1, 2, 3].map((n) => ({ input: { n } })));
  await expect(yard.approvals.approve(first.call_id, { as: MEMBER })).rejects.toMatchObject({ code: 'FORBIDDEN' });
  await expect(yard.approvals.approve(own.call_id)).rejects.toMatchObject({ code: 'FORBIDDEN' });
  // Without roles a user may call every skill, and do nothing more.
  await expect(yard.approvals.approve(first.call_id, { as: 'user3' })).rejects.toMatchObject({ code: 'NOT_FOUND' });

  const approved = await yard.approvals.approve(first.call_id, { as: APPROVER });
  expect(approved).toMatchObject({ status: 'done', ok: true });
  expect(approved.result).toBeUndefined();
  expect(await yard.calls.get(first.call_id, { as: MEMBER })).toMatchObject({ result: { output: { n: 1 } } });
  const rejected = await yard.approvals.reject(second.call_id, { reason: 'Too much' });
  expect(rejected.error_message).toContain('Too much');
});

test('the library settles a call of unknown outcome', async () => {
  const { yard } = await startYard(skill('send', 'module.exports = () => process.exit(1);', { side_effect: true }));
  const send = () => yard.call('send', {}, { idempotencyKey: 'k' });
  const { call_id, error } = await send();
  expect(error.code).toBe('OUTCOME_UNKNOWN');
  await expect(yard.calls.settle(call_id)).rejects.toThrow('needs "outcome"');
  await expect(yard.calls.settle(call_id, { outcome: 'sent' })).rejects.toThrow('one of succeeded, failed');
  await yard.calls.settle(call_id, { outcome: 'succeeded', output: { sent: true } });
  expect(await send()).toMatchObject({ ok: true, output: { sent: true }, replayed: true });
});

test('the library rolls out, promotes and disables, and reads health', async () => {
  const { yard } = await startYard(
    skill('echo', ECHO, { version: '1.0.0' }),
    skill('echo', ECHO, { version: '2.0.0' }, 'two'),
  );
  await yard.releases.promote('echo@1.0.0');
  expect(await yard.call('echo')).toMatchObject({ version: '1.0.0' });
  await expect(yard.releases.rollout('echo@2.0.0', { percent: 10 })).rejects.toThrow('major');
  await expect(yard.releases.rollout('echo@2.0.0', { percent: 10, allow_major: true })).rejects.toThrow('"allowMajor"');
  await yard.releases.rollout('echo@2.0.0', { percent: 10, allowMajor: true });
  expect(await yard.list()).toContainEqual(expect.objectContaining({ version: '2.0.0', rollout_percent: 10 }));
  await yard.releases.promote('echo@2.0.0');
  expect(await yard.call('echo')).toMatchObject({ version: '2.0.0' });
  expect(await yard.health.get('echo')).toMatchObject({ id: 'echo', week: { calls: 2, failed: 0 } });
  expect(await yard.health.list()).toMatchObject({ scope: 'all', items: [{ id: 'echo' }] });
  expect(await yard.releases.deprecate('echo')).toMatchObject({ recent_callers: [{ caller: 'operator', calls: 2 }] });
  await yard.releases.disable('echo', { note: 'Use another' });
  expect(await yard.call('echo')).toMatchObject({ ok: false });
  await yard.releases.enable('echo');
  expect(await yard.call('echo')).toMatchObject({ ok: true });
  await expect(yard.releases.promote()).rejects.toThrow('first argument');
});

test("the library stores, grants and deletes secrets, and a user's own", async () => {
  const code = 'module.exports = (_, context) => context.secrets.API_KEY.length;';
  const { yard } = await startYard(skill('api', code, { required_secrets: ['API_KEY'] }), ROLES);
  await yard.secrets.set('API_KEY', { value: VALUE });
  expect(await yard.call('api')).toMatchObject({ error: { code: 'SECRET_MISSING' } });
  await yard.secrets.grant('API_KEY', { skill: 'api' });
  expect(await yard.call('api')).toMatchObject({ output: VALUE.length });
  expect(JSON.stringify(await yard.secrets.list())).not.toContain(VALUE);

  await yard.ownSecrets.set('API_KEY', { value: 'of-one-user', as: MEMBER });
  expect(await yard.call('api', {}, { as: MEMBER })).toMatchObject({ output: 11 });
  await yard.ownSecrets.delete('API_KEY', { as: MEMBER });
  // An unset variable must not widen what is deleted.
  await expect(yard.secrets.delete('API_KEY', { user: undefined })).rejects.toThrow();
  expect(await yard.call('api', {}, { as: MEMBER })).toMatchObject({ output: VALUE.length });

  await yard.secrets.revoke('API_KEY', { skill: 'api' });
  expect(await yard.call('api')).toMatchObject({ error: { code: 'SECRET_MISSING' } });
  await yard.secrets.delete('API_KEY');
  expect((await yard.secrets.list()).flatMap(({ values }) => values)).toEqual([]);
});

test('under `as`, every method ends as its route does for the same user', async () => {
  const dir = makeProject(skill('echo', ECHO), PAY, ROLES);
  const server = await serve(dir);
  const { yard } = await openYard(dir);
  const required = { outcome: 'failed', percent: 0, value: VALUE, skill: 'echo' };
  const subjects = { id: 'echo', skill: 'echo', call_id: 'none', name: 'API_KEY' };
  for (const as of [MEMBER, APPROVER, { id: 'nobody', roles: [] }]) {
    const token = await server.tokenFor(as.id, as.roles);
    for (const { method, route, who, input = {} } of OPERATIONS.filter((entry) => entry.method)) {
      const [verb, path] = route.split(' ');
      const subject = input.q ? 'echo' : subjects[/\{(\w+)\}/.exec(path)?.[1]];
      const options = Object.fromEntries(Object.entries(required).filter(([key]) => input[key]?.required));
      const target = path.replace(/\{\w+\}/, subject) + (input.q ? '?q=echo' : '');
      const overHttp = await (await server.open(token, verb, target, ...(verb === 'POST' ? [options] : []))).json();
      const run = method.split('.').reduce((holder, key) => holder[key], yard);
      const code = await run(...(subject ? [subject] : []), { ...options, as }).then(
        () => undefined,
        (error) => error.code,
      );
      expect(code, `${method} as ${as.id}`).toBe(overHttp.error?.code);
      if (who.admin) expect(code, method).toBe('FORBIDDEN');
    }
  }
});
