import assert from 'node:assert/strict';
import { secretOf } from './mock.js';

/** As `activities`. Each visit is by a new user, who never comes back and tidies nothing. */
export function callerActivities(client, mock, leaps) {
  const visit = (act) => async (user) => act(client.as(await mock.tokenFor(user)), user);

  return {
    visitor: [
      3,
      visit(async (own, text) => {
        assert.deepEqual(await own.output('common', { text }, { headers: { 'idempotency-key': 'first' } }), { text });
        await own.fails('spins', { text }, 'SKILL_NOT_FOUND');
      }),
    ],
    // A skill keeps circuits for 1,000 to 2,000 callers. With these it goes through that range every 100 s.
    'visitor, one call': [
      7,
      visit(async (own, text) => assert.deepEqual(await own.output('common', { text }), { text })),
    ],
    'visitor, sealed secret': [
      0.15,
      leaps.between(
        visit(async (own, user) => {
          const session = { session_id: user };
          await own.json('POST', '/v1/me/secrets/KEY', { value: secretOf(user), ...session });
          const ask = (path) => own.output('sealed', { text: user, path }, { body: session });
          assert.deepEqual(await ask('/reset'), { failed: true });
          // Backwards, so that the masking of outputs cannot hide a value that reached the code.
          const [key, reply] = (await ask('/private')).backwards.map((text) => text.split('').reverse().join(''));
          assert.equal(reply, `accepted ${key}`);
          assert.notEqual(key, secretOf(user));
        }),
      ),
    ],
    'visitor, shell': [
      0.15,
      leaps.between(
        visit(async (own, user) => {
          const { stdout } = await own.output('shell', {
            command: `echo ${user} >> a.txt; cat *.txt`,
            workspace: user,
          });
          assert.equal(stdout, `${user}\n`);
        }),
      ),
    ],
    // Often enough that their servers reach `limits.processes` within the first minute.
    'visitor, server': [
      0.35,
      visit(async (own, text) => {
        for (const calls of [1, 2]) assert.deepEqual((await own.output('server', { text })).data, { text, calls });
      }),
    ],
  };
}
