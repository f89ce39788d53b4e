import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ProjectKey } from '../../src/auth/project-key.js';
import { authorizeUrl, requestTokens } from '../../src/secrets/oauth/provider.js';
import { Renewal } from '../../src/secrets/oauth/renewal.js';
import { Store } from '../../src/secrets/store.js';
import { openDatabase } from '../../src/store/open-database.js';
import { startMock } from '../support/mock-server.js';
import { makeProject } from '../support/project.js';

const SLOT = { owner: 'user1', session: '', skill: '', name: 'KEY' };
const MINUTE_MS = 60_000;

/** A stored connection to a provider that gives `answers` in turn. A number is a status with no body. */
async function connect(...answers) {
  const asked = [];
  const { url } = await startMock(async (request, response) => {
    asked.push(new URLSearchParams(await text(request)).get('refresh_token'));
    const answer = answers.shift();
    if (typeof answer === 'number') response.writeHead(answer).end();
    else response.end(JSON.stringify(answer));
  });
  const oauth = { token_url: url, client_id: 'client' };
  const db = await openDatabase(makeProject());
  onTestFinished(() => db.close());
  const deps = {
    db,
    key: new ProjectKey(makeProject()),
    log() {},
    settings: () => ({ secrets: { names: { KEY: { oauth } } } }),
  };
  const store = new Store(deps);
  const renewal = new Renewal(deps, store);
  const put = (tokens) => db.write(store.put(SLOT, 'oauth', JSON.stringify(tokens)));
  await put(await requestTokens(oauth, { grant_type: 'authorization_code' }));
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => vi.useRealTimers());
  const tokenAfter = async (minutes) => {
    vi.setSystemTime(Date.now() + minutes * MINUTE_MS);
    const [row] = await store.candidates(SLOT, ['KEY']);
    return renewal.accessToken(row).catch(({ reason }) => reason);
  };
  return { asked, put, tokenAfter };
}

test.each(['bad_refresh_token', 'invalid_refresh_token', 'token_revoked'])(
  '%s with status 200 ends a connection, and is not asked again',
  async (error) => {
    const { asked, tokenAfter } = await connect({ access_token: 'a', refresh_token: 'r', expires_in: 60 }, { error });
    expect([await tokenAfter(2), await tokenAfter(2)]).toEqual(['disconnected', 'disconnected']);
    expect(asked).toEqual([null, 'r']);
  },
);

test("Slack's token for the user is kept and renewed, and its bot's never", async () => {
  const bot = { ok: true, token_type: 'bot', access_token: 'xoxb-1', refresh_token: 'of-bot', expires_in: 99_999 };
  const user = { id: 'U1', token_type: 'user', access_token: 'xoxp-1', refresh_token: 'of-user', expires_in: 3600 };
  const { asked, tokenAfter } = await connect({ ...bot, authed_user: user }, { ...user, access_token: 'xoxp-2' });
  expect([await tokenAfter(0), await tokenAfter(61)]).toEqual(['xoxp-1', 'xoxp-2']);
  expect(asked).toEqual([null, 'of-user']);
  await expect(connect({ ...bot, authed_user: { id: 'U1' } })).rejects.toThrow(/bot's token.*user_scope/);

  const provider = { authorize_url: 'https://slack.com/oauth/v2/authorize', scopes: ['chat:write', 'search:read'] };
  const { searchParams } = new URL(authorizeUrl(provider, 'state', 'verifier'));
  expect([searchParams.get('user_scope'), searchParams.get('scope')]).toEqual(['chat:write,search:read', null]);
});

test('a token of unstated lifetime is renewed, serves while the provider is down, and ends when refused', async () => {
  const first = { access_token: 'a', refresh_token: 'r', issued_at: '1278448384422' };
  const answers = [{ access_token: 'b' }, { access_token: 'c' }, 503, { error: 'invalid_grant' }];
  const { asked, put, tokenAfter } = await connect(first, ...answers);
  expect([await tokenAfter(9), await tokenAfter(2)]).toEqual(['a', 'b']);
  // As version 0.1.0 stored it.
  await put({ access: 'b', refresh: 'r' });
  expect([await tokenAfter(0), await tokenAfter(11), await tokenAfter(0)]).toEqual(['c', 'c', 'c']);
  expect(asked).toEqual([null, 'r', 'r', 'r']);
  expect(await tokenAfter(2)).toBe('disconnected');
});
