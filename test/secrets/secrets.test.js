import { randomBytes } from 'node:crypto';
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { provideSecrets } from '../../src/pipeline/stages/provide-secrets.js';
import { lapseOf } from '../../src/secrets/grants.js';
import { openDatabase } from '../../src/store/open-database.js';
import { skill, writeFiles } from '../support/project.js';
import { OPERATOR, openProject, startProject } from '../support/runtime.js';
import { until } from '../support/until.js';
import { settings, stateOf, teller, told, user } from './support.js';

const [USER1, USER2] = [user('user1'), user('user2')];

async function start(...files) {
  const project = await startProject(...files);
  const { secrets } = project.runtime;
  return { ...project, admin: await secrets.ofProject(), users: await secrets.ofUsers() };
}

function travel(ms) {
  const now = Date.now() + ms;
  vi.useRealTimers();
  vi.useFakeTimers({ toFake: ['Date'], now, shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
}

test('a skill with no secrets skips the stage', () => {
  const next = () => {};
  expect(provideSecrets({ manifest: { required_secrets: [] } })(next)).toBe(next);
});

test('the narrowest level wins, and no process serves two users', async () => {
  const { call, admin, users, runtime } = await start(teller('tell', ['KEY']), teller('other', ['KEY']), settings({}));
  const missing = await call('tell');
  expect(missing).toMatchObject({ attempts: 0, error: { code: 'SECRET_MISSING', retryable: false } });
  expect(missing.error.message).toContain('"skillyard secret set KEY --skill tell"');
  const { problems } = await runtime.skills.check(OPERATOR, 'tell');
  expect(problems).toContainEqual(
    expect.objectContaining({ severity: 'warning', fix: expect.stringContaining('set KEY') }),
  );

  await admin.set(OPERATOR, 'KEY', 'project-value');
  await admin.set(OPERATOR, 'UNDECLARED', 'never-handed-out');
  await users.set(USER1, 'KEY', 'a-users-value');
  expect((await call('tell', {}, { caller: USER1 })).error.message).toContain(
    '"skillyard secret grant KEY --skill tell"',
  );
  await expect(admin.grant(OPERATOR, 'UNDECLARED', 'tell')).rejects.toThrow('It declares KEY.');
  await admin.grant(OPERATOR, 'KEY', 'other');
  await admin.set(OPERATOR, 'KEY', 'skill-value', 'tell');
  expect(told(await call('other'))).toEqual({ KEY: 'project-value' });
  expect(told(await call('tell'), 'atStart')).toEqual({ KEY: 'skill-value' });
  const anonymous = { id: 'user1', roles: [], door: 'http', anonymous: true, unrestricted: true };
  expect(told(await call('tell', {}, { caller: anonymous }))).toEqual({ KEY: 'skill-value' });

  await users.set(USER1, 'KEY', 'session-value', 's1');
  expect(told(await call('tell', {}, { caller: USER1, sessionId: 's1' }))).toEqual({ KEY: 'session-value' });
  expect(told(await call('tell', {}, { caller: USER1, sessionId: 's2' }))).toEqual({ KEY: 'a-users-value' });
  expect(told(await call('tell', {}, { caller: USER2, sessionId: 's1' }))).toEqual({ KEY: 'skill-value' });

  // Even the same value does not let two users share a process.
  await users.set(USER2, 'KEY', 'a-users-value');
  const callers = Array.from({ length: 30 }, (_, index) => [USER1, USER2, OPERATOR][index % 3]);
  const results = await Promise.all(callers.map((caller) => call('tell', {}, { caller })));
  const owners = new Map();
  for (const [index, { output }] of results.entries()) {
    expect(owners.get(output.born) ?? callers[index]).toBe(callers[index]);
    owners.set(output.born, callers[index]);
  }
  expect(told(results[0], 'atStart')).toEqual({});

  await admin.set(OPERATOR, 'KEY', 'rotated-value', 'tell');
  expect(told(await call('tell'))).toEqual({ KEY: 'rotated-value' });
  await admin.delete(OPERATOR, 'KEY', { skill: 'tell' });
  expect(told(await call('tell'))).toBe('not_granted');
  await admin.revoke(OPERATOR, 'KEY', 'other');
  expect(told(await call('other'))).toBe('not_granted');

  travel(86_400_001);
  expect(await users.list(USER1)).toEqual([{ name: 'KEY', source: 'store', updated_at: expect.any(String) }]);
});

test('a grant lapses when the skill widens or moves, and does not cover a new version', async () => {
  const reach = (hosts, more) => ({ version: '1.0.0', network_policy: { allowed_hosts: hosts }, ...more });
  const { call, admin, dir } = await start(teller('tell', ['KEY'], reach(['a.example.com'])));
  const reason = async (ref = 'tell') => told(await call(ref));
  await admin.set(OPERATOR, 'KEY', 'skill-value', 'tell');

  writeFiles(dir, teller('tell', ['KEY'], reach(['a.example.com', 'b.example.com'])));
  await until(async () => (await reason()) === 'grant_lapsed');
  expect((await call('tell')).error.message).toMatch(/may now reach b\.example\.com.*secret grant KEY --skill tell/);
  expect((await admin.list(OPERATOR))[0].grants[0].lapsed).toContain('b.example.com');
  await admin.grant(OPERATOR, 'KEY', 'tell');
  expect(await reason()).toEqual({ KEY: 'skill-value' });

  renameSync(join(dir, 'skills/tell'), join(dir, 'skills/moved'));
  await until(async () => (await reason()) === 'grant_lapsed');
  writeFiles(dir, teller('tell', ['KEY'], reach([], { version: '2.0.0' }), 'next'));
  await until(async () => (await reason('tell@2.0.0')) === 'grant_lapsed');
  await admin.grant(OPERATOR, 'KEY', 'tell');
  expect(await reason()).toEqual({ KEY: 'skill-value' });
  expect((await call('tell@2.0.0')).error.message).toContain('--skill tell@2.0.0');
});

test.each([
  [['a.example.com'], [], false],
  [['a.example.com'], ['a.example.com:443'], false],
  [['a.example.com:443'], ['a.example.com'], true],
  [['*.example.com'], ['*.eu.example.com:443'], false],
  [['*.eu.example.com'], ['*.example.com'], true],
  [['*.example.com'], ['intranet.example.com'], true],
  [['example.com'], ['*.example.com'], true],
])('from %j to %j, a grant lapses: %s', (hosts, allowedHosts, lapses) => {
  const now = { folder: 'f', allowedHosts, manifest: { filesystem: {}, dependencies: [] } };
  expect(lapseOf({ folder: 'f', hosts, dependencies: ['dropped'] }, now) !== undefined).toBe(lapses);
});

test('a new dependency ends a grant', () => {
  const now = { folder: 'f', allowedHosts: [], manifest: { filesystem: {}, dependencies: ['echo', 'mail'] } };
  expect(lapseOf({ folder: 'f', hosts: [], dependencies: ['echo'] }, now)).toBe('the skill may now invoke mail');
});

test('a secret that is printed, thrown or returned reaches no result, log or file', async () => {
  const secret = 'sk-Zq7Xw9KvJp/3+Tb"Ym';
  const leak = `module.exports = async ({ how }, { secrets: { KEY }, logger, progress }) => {
    const forms = [KEY, encodeURIComponent(KEY), JSON.stringify(KEY), 'Basic ' + btoa('app:' + KEY)].join(' ');
    console.log('printed', forms);
    process.stderr.write('written ' + forms + '\\n');
    logger.warn('logged ' + forms, { [KEY]: forms });
    progress(1, 2, forms);
    if (how === 'throw') throw new Error('thrown ' + forms);
    if (how === 'crash') await new Promise(() => setTimeout(() => { throw new Error('crashed ' + forms); }));
    return how === 'invalid' ? '-'.repeat(50) + KEY : { [KEY]: forms };
  };`;
  const stall = `exports.onInit = ({ secrets }) => { throw new Error('no start with ' + secrets.KEY); }; exports.execute = () => 1;`;
  const { call, admin, runtime, logs, dir } = await start(
    skill('leak', leak, { required_secrets: ['KEY'], output_schema: { type: 'object' } }),
    skill('stall', stall, { required_secrets: ['KEY'] }),
  );
  for (const id of ['leak', 'stall']) await admin.set(OPERATOR, 'KEY', secret, id);
  const progress = [];
  const results = {};
  for (const how of ['return', 'throw', 'invalid', 'crash']) {
    results[how] = await call('leak', { how }, { idempotencyKey: how, onProgress: (step) => progress.push(step) });
  }
  results.stall = await call('stall');
  const checked = await runtime.skills.check(OPERATOR);
  const audit = await runtime.access.audit.list(OPERATOR, {});
  await runtime.close();

  expect(results.return.degraded).toEqual({ reason: 'secret_masked' });
  expect(results.return.output).toEqual({ '[redacted]': '[redacted] [redacted] "[redacted]" Basic YXBwOn[redacted]' });
  expect(results.throw.error.message).toContain('thrown [redacted]');
  expect(results.invalid.error.code).toBe('INVALID_OUTPUT');
  expect(results.crash.ok).toBe(false);
  expect(results.stall.error.message).toContain('no start with [redacted]');
  expect(progress[0].message).toContain('[redacted]');
  for (const word of ['printed', 'written', 'logged']) expect(JSON.stringify(logs)).toContain(`${word} [redacted]`);
  expect(audit.items.map(({ action }) => action)).toEqual(expect.arrayContaining(['secret.set', 'secret.granted']));
  const state = stateOf(dir);
  expect(state).toContain('thrown [redacted]');
  for (const text of [JSON.stringify([results, progress, logs, checked, audit]), state]) {
    for (const part of ['sk-Zq7', btoa(`app:${secret}`).slice(8, 20)]) expect(text.includes(part), part).toBe(false);
  }
});

test('a pattern and an hourly limit withhold a secret, across runtimes, and are audited', async () => {
  vi.stubEnv('TEST_SECRET', 'not-the-pattern');
  onTestFinished(() => vi.unstubAllEnvs());
  const names = { KEY: { pattern: '^sk-', uses_per_hour: 5 }, VAR: { pattern: '^sk-', from: 'env:TEST_SECRET' } };
  const { call, admin, users, runtime, dir } = await start(teller('tell', ['KEY', 'VAR']), settings({ names }));
  for (const [value, fault] of [
    ['sk-1234', 'fewer than 8'],
    ['pk-12345678', 'does not match'],
    ['sk-'.repeat(6000), 'over the limit'],
    ['sk-\u00001234567', 'not plain UTF-8'],
    [12345678, 'not a string'],
  ]) {
    await expect(admin.set(OPERATOR, 'KEY', value, 'tell')).rejects.toThrow(fault);
  }
  await expect(admin.set(OPERATOR, 'VAR', 'sk-12345678')).rejects.toThrow('comes from env:TEST_SECRET');
  await admin.set(OPERATOR, 'KEY', 'sk-12345678', 'tell');
  await admin.grant(OPERATOR, 'VAR', 'tell');
  expect(told(await call('tell'))).toBe('invalid_value');

  vi.stubEnv('TEST_SECRET', 'sk-from-the-environment');
  const second = await openProject(dir, { longLived: false });
  const results = await Promise.all(Array.from({ length: 12 }, (_, index) => (index % 2 ? call : second.call)('tell')));
  expect(results.filter(({ ok }) => ok)).toHaveLength(5);
  const { error } = results.find(({ ok }) => !ok);
  expect(error).toMatchObject({ code: 'SECRET_MISSING', details: { secrets: [{ name: 'KEY', reason: 'use_limit' }] } });
  expect(error.details.retry_after_ms).toBeGreaterThan(3_000_000);
  await users.set(USER1, 'KEY', 'sk-counted-apart');
  expect(told(await call('tell', {}, { caller: USER1 }))).toEqual({
    KEY: 'sk-counted-apart',
    VAR: 'sk-from-the-environment',
  });
  expect(told(await call('tell'))).toBe('use_limit');
  const { items } = await runtime.access.audit.list(OPERATOR, {});
  const withheld = items.filter(({ action }) => action === 'secret.withheld').map(({ detail }) => detail.reason);
  expect(withheld).toEqual(expect.arrayContaining(['invalid_value', 'use_limit']));
  // Repeats share an entry in each of the two processes.
  expect(withheld.filter((reason) => reason === 'use_limit').length).toBeLessThanOrEqual(2);

  travel(3_600_001);
  expect((await call('tell')).ok).toBe(true);
});

test('a value opens only in its own row, and under its own key', async () => {
  const { call, admin, users, dir } = await start(teller('tell', ['KEY']), settings({}));
  await admin.set(OPERATOR, 'KEY', 'skill-value', 'tell');
  await users.set(USER1, 'KEY', 'a-users-value');
  const db = await openDatabase(join(dir, '.skillyard'));
  await db.write([{ sql: "UPDATE secrets SET owner = 'user2' WHERE owner = 'user1'" }]);
  await db.close();
  expect(told(await call('tell', {}, { caller: USER2 }))).toBe('damaged');

  writeFileSync(join(dir, '.skillyard/key'), randomBytes(32).toString('base64'));
  const { error } = await (await openProject(dir, { longLived: false })).call('tell');
  expect(error.message).toMatch(/stored under another key.*SKILLYARD_KEY/);
});
