import { expect, test } from 'vitest';
import { OPERATOR, openProject, startProject } from '../support/runtime.js';
import { settings, teller, told, user } from './support.js';

test('calls that arrive together each get their own secret, and the latest one', async () => {
  const { call, runtime } = await startProject(teller('tell', ['KEY']), settings({}));
  const [admin, users] = [await runtime.secrets.ofProject(), await runtime.secrets.ofUsers()];
  const [one, other] = [user('user1'), user('user2')];
  await users.set(one, 'KEY', 'a-users-value');
  await users.set(one, 'KEY', 'session-value', 's1');
  const askers = [{ caller: one }, { caller: other }, { caller: one, sessionId: 's1' }, { caller: other }];
  for (const shared of ['first-value', 'second-value']) {
    await admin.set(OPERATOR, 'KEY', shared, 'tell');
    const results = await Promise.all(askers.map((options) => call('tell', {}, options)));
    expect(results.map((result) => told(result).KEY)).toEqual(['a-users-value', shared, 'session-value', shared]);
  }
});

test('a change through another runtime holds from the next call on, while calls keep the lookup fresh', async () => {
  const { call, dir } = await startProject(teller('tell', ['KEY']), settings({}));
  const admin = await (await openProject(dir)).runtime.secrets.ofProject();
  let busy = true;
  const traffic = (async () => {
    while (busy) await call('tell');
  })();
  for (const value of ['first-value', 'second-value', 'third-value', 'fourth-value']) {
    await admin.set(OPERATOR, 'KEY', value, 'tell');
    expect(told(await call('tell')).KEY).toBe(value);
    await admin.revoke(OPERATOR, 'KEY', 'tell');
    expect(told(await call('tell'))).toBe('not_granted');
  }
  busy = false;
  await traffic;
});
