import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { mayApprove } from '../../src/auth/permissions.js';
import { localModel } from '../../src/core/caller.js';
import { ECHO, makeProject, skill, writeFiles } from '../support/project.js';
import { OPERATOR, openProject } from '../support/runtime.js';
import { checkSettings } from '../support/settings.js';
import { until } from '../support/until.js';

const roles = {
  analyst: { allow: ['Group: finance', 'tag:data', 'echo', 'front'], deny: ['salary-*'] },
  everything: { allow: ['*'] },
  careful: { deny: ['tag:data'] },
  approver: { approve: ['group:finance'], deny: ['salary-*'] },
};
const as = (...names) => ({ id: 'user1', roles: names, door: 'http' });

test('a caller sees and calls only what its roles allow, as the settings now have them', async () => {
  const { runtime, call, dir } = await openProject(
    makeProject(
      skill('echo', ECHO),
      skill('rates', ECHO, { group: 'Finance' }),
      skill('salary-list', ECHO, { group: 'finance' }),
      skill('export', ECHO, { tags: ['data'], auth_required: true }),
      skill('front', ECHO, { dependencies: ['salary-list', 'echo'], fallback_skill_id: 'salary-list' }),
      skill('salary-broken', ECHO, { timeout_ms: 'soon' }),
      { 'skillyard.yaml': stringify({ roles, access: { anonymous_role: 'analyst' } }) },
    ),
    { anonymous: true },
  );
  const listed = async (caller) => (await runtime.skills.list(caller)).map(({ id }) => id).join(' ');
  const anonymous = runtime.access.authenticate(undefined, 'http');
  for (const [caller, ids] of [
    [as('analyst'), 'echo export front rates'],
    [as('everything'), 'echo export front rates salary-broken salary-list'],
    [as('everything', 'analyst'), 'echo export front rates'],
    // The tags of a broken manifest are not known, so a rule that denies by tag hides it.
    [as('everything', 'careful'), 'echo front rates salary-list'],
    [as(), ''],
    [as('approver', 'gone', 'constructor'), ''],
    [anonymous, 'echo front rates'],
    [localModel('mcp', ['analyst']), 'echo export front rates'],
  ]) {
    expect(await listed(caller), caller.roles.join()).toBe(ids);
  }

  const caller = as('analyst');
  const errorOf = async (id, who = caller) => (await call(id, {}, { caller: who })).error;
  const missing = JSON.stringify(await errorOf('salary-none'));
  for (const id of ['salary-list', 'salary-broken']) {
    for (const error of [await errorOf(id), await errorOf(`${id}@^0`), await errorOf(id, anonymous)]) {
      expect(JSON.stringify(error)).toBe(missing.replace('salary-none', id));
    }
  }
  expect((await errorOf('salary-lst')).details.suggestions).toEqual([]);
  expect((await errorOf('export', anonymous)).code).toBe('UNAUTHENTICATED');
  expect(JSON.stringify([await runtime.skills.show(caller, 'front'), await errorOf('front')])).not.toContain('salary');
  expect((await runtime.skills.show(OPERATOR, 'front')).fallback_skill_id).toBe('salary-list');

  const approves = (who, id) => mayApprove(who, runtime.skills.find(OPERATOR, id), runtime.settings);
  expect(['rates', 'salary-list', 'echo'].map((id) => approves(as('approver'), id))).toEqual([true, false, false]);
  expect(approves(caller, 'rates') || approves(localModel('mcp', ['approver']), 'rates')).toBe(false);

  expect(await call('echo', {}, { caller })).toMatchObject({ ok: true });
  let heard;
  runtime.skills.onChange(() => (heard = runtime.skills.callable(caller).map(({ id }) => id)));
  writeFiles(dir, { 'skillyard.yaml': 'roles: { analyst: { allow: [rates] } }' });
  await until(() => heard?.join() === 'rates');
  expect((await errorOf('echo')).code).toBe('SKILL_NOT_FOUND');
});

test("only an admin is shown an HTTP skill's request", async () => {
  const http = { url: 'https://api.example.com/a', headers: { 'x-client': 'ours-alone' } };
  const manifest = stringify({ id: 'api', description: 'Asks an API.', http });
  const dir = makeProject({ 'skills/api/skill.yaml': manifest, 'skillyard.yaml': stringify({ roles }) });
  const { runtime } = await openProject(dir, { longLived: false });
  const shown = async (caller) => JSON.stringify(await runtime.skills.show(caller, 'api'));
  expect(await shown(OPERATOR)).toContain('ours-alone');
  expect(await shown(as('everything'))).not.toContain('ours-alone');
});

test('a range stays on the current version while that satisfies it, and skips versions that a role hides', async () => {
  const version = (number, more) => skill('r', ECHO, { version: number, ...more }, `r-${number}`);
  const { runtime, dir } = await openProject(makeProject(version('1.0.0'), { 'skillyard.yaml': stringify({ roles }) }));
  writeFiles(dir, { ...version('1.1.0'), ...version('1.2.0', { tags: ['data'] }) });
  await until(
    async () => (await runtime.skills.list(OPERATOR)).filter(({ status }) => status === 'ready').length === 3,
  );
  const chosen = (ref, caller = OPERATOR) => runtime.skills.find(caller, ref)?.version;
  expect([chosen('r@^1'), chosen('r@^1.1'), chosen('r@1.1.0')]).toEqual(['1.0.0', '1.2.0', '1.1.0']);
  expect(chosen('r@^1.1', as('everything', 'careful'))).toBe('1.1.0');
  await runtime.releases.promote(OPERATOR, 'r@1.1.0');
  expect(chosen('r@^1')).toBe('1.1.0');
});

test.each([
  ['roles: { a: { deny: ["tags:data"] } }', 'group:NAME or tag:NAME'],
  ['roles: { a: { deny: ["pay@1.0.0"] } }', 'no version'],
  ['roles: { a: { deny: [group: finance] } }', 'in quotes'],
  ['roles: { a: { denny: [x] } }', 'Did you mean "deny"'],
  ['roles: { admin: { deny: [x] } }', 'built-in admin'],
  ['access: { anonymous_role: admin }', 'other than admin'],
  ['access: { public_url: "https://a.example/mcp" }', 'without a path'],
  ['access: { oidc: { issuer: "http://id.example", audience: a } }', 'https'],
  ['access: { oidc: { issuer: "https://id.example" } }', 'audience" is missing'],
  ['access: { oidc: { issuer: "https://id.example", audience: a, algorithms: [HS256] } }', 'one of RS256'],
  ['access: { oidc: { issuer: "https://id.example", audience: a, default_role: gest } }', 'no role "gest"'],
  ['access: { oidc: { issuer: "https://id.example", audience: a, role_map: { a: [admin, b] } } }', 'no role "b"'],
])('%s is refused', (text, words) => {
  const { settings, problems } = checkSettings('skillyard.yaml', Buffer.from(text));
  expect(settings).toBeUndefined();
  expect(problems.map(({ message, fix }) => `${message} ${fix}`).join()).toContain(words);
});
