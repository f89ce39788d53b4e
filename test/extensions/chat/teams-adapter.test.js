// The adapter alone, with a host that only records. The shared suite runs it behind a real server.
import { existsSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { createAdapter } from '../../../src/extensions/chat/platforms/teams/adapter.js';
import { fits, toActivity } from '../../../src/extensions/chat/platforms/teams/message.js';
import { teamsSchema } from '../../../src/extensions/chat/platforms/teams/settings.js';
import { readActivity, SECURITY_TOKEN, signTeams, teamsActivity } from './teams-mock.js';

const FACTS = new URL('../../../../shared/outside-facts.md', import.meta.url);
const MESSAGE = { id: '1', user: 'person-1', text: 'rate USD' };

function setUp(security_token = SECURITY_TOKEN) {
  const receive = vi.fn(async () => ({ text: 'hello', private: false }));
  const adapter = createAdapter(teamsSchema.parse({ security_token }), { receive });
  const webhook = (request) => adapter.webhook(request);
  const post = (activity, token) => {
    const body = JSON.stringify(activity);
    return webhook({ headers: signTeams(body, token), body: Buffer.from(body) });
  };
  return { receive, webhook, post };
}

test.skipIf(!existsSync(FACTS))('accepts the outside signature vector', async () => {
  const [, token, body, authorization] = /\| Teams \| token `(.+?)`, body `(.+?)` \| `(.+?)`/.exec(
    readFileSync(FACTS, 'utf8'),
  );
  const { webhook } = setUp(token);
  // The vector names no user, so what follows the signature refuses it.
  expect(await webhook({ headers: { authorization }, body: Buffer.from(body) })).toMatchObject({ refused: 400 });
  expect(await webhook({ headers: { authorization }, body: Buffer.from(`${body} `) })).toMatchObject({ refused: 401 });
});

test("takes any listed team's token, and nothing unsigned, old, undated or from the future", async () => {
  const { receive, webhook, post } = setUp(['b25l', SECURITY_TOKEN]);
  const activity = teamsActivity(MESSAGE);
  for (const answer of [
    webhook({ headers: {}, body: Buffer.from(JSON.stringify(activity)) }),
    post(activity, 'dHdv'),
    post(teamsActivity({ ...MESSAGE, at: Date.now() - 310_000 })),
    post(teamsActivity({ ...MESSAGE, at: Date.now() + 400_000 })),
    post({ ...activity, timestamp: 'soon' }),
  ]) {
    expect(await answer).toMatchObject({ refused: 401 });
  }
  expect(await post({ ...activity, timestamp: undefined })).toMatchObject({ refused: 400 });
  expect(receive).not.toHaveBeenCalled();
  for (const token of ['b25l', SECURITY_TOKEN]) expect((await post(activity, token)).json.text).toBe('hello');
});

test('tells apart messages of one millisecond in two channels', async () => {
  const { receive, post } = setUp();
  for (const channel of ['19:a', '19:b']) await post(teamsActivity({ ...MESSAGE, channel }));
  const [[first], [second]] = receive.mock.calls;
  expect(first).toMatchObject({ user: 'person-1', channel: '19:a', prefix: '@Skillyard ', replyTo: undefined });
  expect(first.id).not.toBe(second.id);
});

test.each([
  ['<at>Skillyard</at>&nbsp;rate&nbsp;USD CNY\n', 'rate USD CNY'],
  ['<p>rate USD <at id="0">Skillyard</at></p>', 'rate USD'],
  ['<at>Ops</at> <at>Skillyard</at> help', '@Ops  help'],
  ['<at>Renamed</at> page <at>Ops</at>', 'page @Ops'],
  ['<at>Skillyard</at> echo <b>M&uuml;n</b>chen &#x597D; &lt;b&gt; &amp;lt; <word>', 'echo München 好 <b> &lt; <word>'],
  ['<at>Skillyard</at> echo one<br>two <img alt="🙂" src="x">', 'echo one\ntwo 🙂'],
  [
    '<at>Skillyard</at> get <a title="t" href="https://a.example/?b=1&amp;copy=2">A page</a>',
    'get https://a.example/?b=1&copy=2',
  ],
  ['<at>Skillyard</at> ping <a href="http://a.example/">a.example</a>', 'ping a.example'],
])('reads %j', async (html, text) => {
  const { receive, post } = setUp();
  await post(teamsActivity({ ...MESSAGE, html }));
  expect(receive.mock.lastCall[0].text).toBe(text);
});

test('any text stays text in Markdown and in HTML', () => {
  const pieces = [
    '<at>All</at>',
    '<img src=x>',
    '![a](https://a.example)',
    'www.a.example',
    'a@b.example',
    '&amp;',
    '1.',
    '1)',
  ];
  const texts = fc
    .array(fc.constantFrom(...pieces, ...'*_`~\\#>-+=|\n 好'.split('')), { minLength: 1 })
    .map((parts) => `${parts.join('')}x`);
  const property = fc.property(texts, (text) => {
    expect(readActivity(toActivity({ text }))).toEqual({ text, private: false, notifies: false, formatted: false });
  });
  fc.assert(property, { seed: 1, numRuns: 400 });
});

test('size is counted after escaping', () => {
  expect([fits({ text: 'x'.repeat(12_000) }), fits({ text: '*'.repeat(3000) })]).toEqual([true, false]);
});

test('settings refuse a token that is not base64 without quoting it, and private replies', () => {
  const { error } = teamsSchema.safeParse({ security_token: ['b25l', '<mistyped>'] }, { reportInput: true });
  expect(JSON.stringify(error.issues)).not.toContain('mistyped');
  expect(teamsSchema.safeParse({ security_token: 'b25l', replies: 'private' }).success).toBe(false);
});
