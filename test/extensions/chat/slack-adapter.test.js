// The adapter alone, against the mock and a host that only records. The shared suite runs it behind a real server.
import { existsSync, readFileSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { createAdapter } from '../../../src/extensions/chat/platforms/slack/adapter.js';
import { isSocketUrl } from '../../../src/extensions/chat/platforms/slack/hosts.js';
import { toReply } from '../../../src/extensions/chat/platforms/slack/message.js';
import { slackSchema } from '../../../src/extensions/chat/platforms/slack/settings.js';
import { typedText } from '../../../src/extensions/chat/platforms/slack/typed-text.js';
import { startMock } from '../../support/mock-server.js';
import { until } from '../../support/until.js';
import { SIGNING_SECRET, signSlack, startSlack } from './slack-mock.js';
import { readMessage } from './slack-reader.js';

const FACTS = new URL('../../../../shared/outside-facts.md', import.meta.url);
const HELLO = { text: 'hello', private: true };
const COMMAND = 'command=%2Frate&text=USD&user_id=U1&channel_id=C1&trigger_id=1';

afterEach(() => vi.useRealTimers());

async function setUp(options = {}, settings = {}) {
  const slack = await startSlack(options);
  const host = { receive: vi.fn(async () => undefined), log: vi.fn() };
  const adapter = createAdapter(slackSchema.parse({ ...slack.settings, ...settings }), host);
  const stop = new AbortController();
  onTestFinished(async () => {
    stop.abort();
    await slack.close();
    expect(slack.violations).toEqual([]);
  });
  if (!options.socket) {
    const { url } = await startMock(async (request, response) => {
      const { refused, json } = await adapter.webhook({ headers: request.headers, body: await buffer(request) });
      response.writeHead(refused ?? 200).end(JSON.stringify(json));
    });
    await slack.attach(url);
  }
  /** Sends a message, and gives what the host got. */
  const deliverIn = async (message) => {
    await slack.send(message);
    return host.receive.mock.lastCall[0];
  };
  return { slack, host, adapter, stop, deliverIn };
}

describe('the webhook', () => {
  test.skipIf(!existsSync(FACTS))('accepts the outside signature vector', async () => {
    const [, seconds, body, signature] = /\| Slack \| ts `(\d+)`, body `(.+?)` \| `(v0=\w+)`/.exec(
      readFileSync(FACTS, 'utf8'),
    );
    const { adapter } = await setUp({}, { signing_secret: 'test-secret' });
    vi.useFakeTimers({ toFake: ['Date'], now: seconds * 1000 });
    const headers = { 'x-slack-request-timestamp': seconds, 'x-slack-signature': signature };
    // The vector names no user, so what follows the signature refuses it.
    expect(await adapter.webhook({ headers, body: Buffer.from(body) })).toMatchObject({ refused: 400 });
    expect(await adapter.webhook({ headers, body: Buffer.from(`${body}!`) })).toMatchObject({ refused: 401 });
  });

  test('passes on nothing that is unsigned, altered, old, from the future or a probe', async () => {
    const { adapter, host } = await setUp();
    const post = (body, headers) => adapter.webhook({ headers, body: Buffer.from(body) });
    for (const headers of [
      {},
      signSlack(`${COMMAND}2`),
      signSlack(COMMAND, { secret: `${SIGNING_SECRET}2` }),
      signSlack(COMMAND, { at: Date.now() - 310_000 }),
      signSlack(COMMAND, { at: Date.now() + 400_000 }),
      signSlack(COMMAND, { at: Number.NaN }),
    ]) {
      expect(await post(COMMAND, headers)).toMatchObject({ refused: 401 });
    }
    expect(await post('ssl_check=1&token=x', {})).toEqual({});
    expect(await post(`${COMMAND}&ssl_check=1`, {})).toEqual({});
    for (const body of ['payload=%7B', 'payload=%7B%22type%22%3A%22shortcut%22%7D']) {
      expect(await post(body, signSlack(body))).toEqual({});
    }
    expect(host.receive).not.toHaveBeenCalled();
    await post(COMMAND, signSlack(COMMAND));
    expect(host.receive).toHaveBeenCalledOnce();
  });

  test('reads a command under its own name and behind the one for all', async () => {
    const { slack, deliverIn } = await setUp({}, { command: 'Yard' });
    const own = await deliverIn(slack.compose({ user: 'U1', command: '/rate', text: '美元 "a&b" ssl_check=1' }));
    expect(own).toMatchObject({ text: '/rate 美元 "a&b" ssl_check=1', prefix: '/yard ', user: 'U1', bot: 'A0APP' });
    const behind = await deliverIn(slack.compose({ user: 'U1', command: '/yard', text: 'rate USD' }));
    expect(behind).toMatchObject({ text: 'rate USD', prefix: '/yard ' });
  });

  test.each([
    ['a &lt;b&gt; &amp;amp; &amp;lt;', 'a <b> &amp; &lt;'],
    ['<https://example.com/?a=1&amp;b=2>', 'https://example.com/?a=1&b=2'],
    ['--host=<http://example.com|example.com>', '--host=example.com'],
    ['<https://example.com/report|the report>', 'https://example.com/report'],
    ['<mailto:a@example.com|a@example.com> <tel:5550100|555-0100>', 'a@example.com 555-0100'],
    ['<@U1|name> <@U2> <#C1|general> <#C2|> <!here> <!subteam^S1|@ops>', '@name @U2 #general #C2 @here @ops'],
    ['&lt;@U1&gt; x <y> z', '<@U1> x <y> z'],
  ])('undoes the escaping in %s', (sent, typed) => {
    expect(typedText(sent)).toBe(typed);
  });
});

describe('a message', () => {
  test('shows any text as it is, and mentions, unfurls and formats nothing', () => {
    const pieces = [
      '<!channel>',
      '<@U1>',
      '@here',
      '<https://a.example|b>',
      '&amp;',
      '*',
      '_',
      '`',
      '```',
      '\n',
      '好',
      ' ',
    ];
    const texts = fc.array(fc.constantFrom(...pieces)).map((parts) => `x${parts.join('')}`);
    const property = fc.property(texts, fc.constantFrom(undefined, { callId: 'c' }), (text, approval) => {
      const { post } = readMessage(toReply({ text, private: true, approval }));
      expect(post).toMatchObject({ private: true, notifies: false, unfurls: false, formatted: false });
      expect(approval ? post.text.replaceAll('\u200b', '') : post.text).toBe(text);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
    expect(readMessage(toReply({ text: ' ', private: false })).post).toMatchObject({ private: false });
  });

  test('fits exactly when Slack takes it', async () => {
    const { adapter } = await setUp();
    for (const [text, approval, fits] of [
      ['x'.repeat(4000), undefined, true],
      ['x'.repeat(4001), undefined, false],
      ['&'.repeat(801), undefined, false],
      ['x'.repeat(2992), { callId: 'c' }, true],
      ['x'.repeat(2993), { callId: 'c' }, false],
    ]) {
      expect(adapter.fits({ text, approval })).toBe(fits);
      expect('post' in readMessage(toReply({ text, approval }))).toBe(fits);
    }
  });

  test('with buttons gives clicks that name the call', async () => {
    const { slack, adapter, deliverIn } = await setUp();
    await adapter.deliver(adapter.channelAddress('C9'), { ...HELLO, approval: { callId: 'call-1' } });
    for (const decision of ['approve', 'reject']) {
      const click = slack.click({ user: 'U2', post: slack.posts('C9')[0], decision });
      const incoming = await deliverIn(click);
      expect(incoming).toMatchObject({ kind: 'click', user: 'U2', channel: 'C9', callId: 'call-1', decision });
      await adapter.deliver(incoming.replyTo.address, HELLO);
      expect(slack.replies(click)).toMatchObject([HELLO]);
    }
  });
});

describe('a late reply', () => {
  test("without a bot token keeps to its URL's limits", async () => {
    const { slack, adapter, deliverIn } = await setUp({ botToken: false });
    const message = slack.compose({ user: 'U1', text: 'x' });
    const { replyTo } = await deliverIn(message);
    expect(replyTo.maxPosts).toBe(5);
    expect(replyTo.expiresAt - message.madeAt).toBeLessThan(31 * 60_000);
    slack.failReplies(message, 1);
    expect(await adapter.deliver(replyTo.address, HELLO)).toMatchObject({ outcome: 'retry', afterMs: 1000 });
    Object.assign(message, { notBefore: 0, madeAt: 0 });
    expect(await adapter.deliver(replyTo.address, HELLO)).toMatchObject({ outcome: 'refused' });
  });

  test('with one becomes a direct message once its URL is used up or too old', async () => {
    const { slack, adapter, deliverIn } = await setUp();
    const [used, old] = ['U1', 'U2'].map((user) => slack.compose({ user, text: 'x' }));
    const { replyTo } = await deliverIn(used);
    for (let post = 0; post < 6; post++)
      expect(await adapter.deliver(replyTo.address, HELLO)).toEqual({ outcome: 'done' });
    expect([slack.replies(used).length, slack.posts('U1').length]).toEqual([5, 1]);

    const { address } = (await deliverIn(old)).replyTo;
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 31 * 60_000 });
    await adapter.deliver(address, HELLO);
    expect(slack.posts('U2')).toMatchObject([HELLO]);
  });

  test('never goes to a host that is not set up', async () => {
    const visits = vi.fn((_request, response) => response.end('ok'));
    const { url } = await startMock(visits);
    const bare = await setUp({ botToken: false });
    expect((await bare.deliverIn({ ...bare.slack.compose({ user: 'U1', text: 'x' }), url })).replyTo).toBeUndefined();

    const { slack, adapter, deliverIn } = await setUp();
    const { replyTo } = await deliverIn({ ...slack.compose({ user: 'U1', text: 'x' }), url });
    await adapter.deliver(replyTo.address, HELLO);
    expect(slack.posts('U1')).toMatchObject([HELLO]);
    expect(visits).not.toHaveBeenCalled();
  });

  test.each([
    [{ json: { ok: false, error: 'not_in_channel' } }, { outcome: 'refused', reason: 'Slack answered not_in_channel' }],
    [{ json: { ok: false, error: 'xoxb-1 is bad' } }, { outcome: 'refused', reason: 'Slack answered with an error' }],
    [{ json: { ok: false, error: 'internal_error' } }, { outcome: 'retry' }],
    [{ status: 503, text: 'down' }, { outcome: 'retry' }],
    [
      { status: 429, headers: { 'retry-after': '7' }, json: { ok: false } },
      { outcome: 'retry', afterMs: 7000 },
    ],
  ])('answered with %j is not done', async (failure, delivery) => {
    const { slack, adapter } = await setUp();
    slack.apiFailures.push(failure);
    expect(await adapter.deliver(adapter.channelAddress('C9'), HELLO)).toMatchObject(delivery);
  });
});

describe('Socket Mode', () => {
  async function connect() {
    const parts = await setUp({ socket: true });
    const ended = parts.adapter.connect(parts.stop.signal).catch((error) => error.message);
    await parts.slack.attach();
    return { ...parts, ended };
  }

  /** Sends a command that the host holds until `release` is called. */
  async function hold({ slack, host }, extra) {
    let release;
    host.receive.mockImplementationOnce(() => new Promise((resolve) => (release = () => resolve(HELLO))));
    const message = Object.assign(slack.compose({ user: 'U1', text: 'x' }), extra);
    const sent = slack.send(message);
    return { message, sent, release: await until(() => release) };
  }

  test('acknowledges only what was stored, also while it closes', async () => {
    const link = await connect();
    expect(link.adapter).not.toHaveProperty('webhook');
    link.host.receive.mockRejectedValueOnce(new Error('the disk is full'));
    const lost = link.slack.send({ ...link.slack.compose({ user: 'U1', text: 'x' }), waitMs: 500 });
    const { message, sent, release } = await hold(link);
    link.stop.abort();
    release();
    expect([await lost, await sent]).toEqual([{ accepted: false }, { accepted: true }]);
    expect(link.slack.replies(message)).toMatchObject([HELLO]);
    expect(await link.ended).toBeUndefined();
  });

  test('opens a replacement when warned, and serves both until the old one ends', async () => {
    const { slack, ended } = await connect();
    const [old] = slack.sockets;
    old.send('not json');
    old.send(JSON.stringify({ type: 'disconnect', reason: 'warning' }));
    await slack.attach();
    expect(await slack.send({ ...slack.compose({ user: 'U1', text: 'x' }), socket: old })).toEqual({ accepted: true });
    old.send(JSON.stringify({ type: 'disconnect', reason: 'refresh_requested' }));
    old.close();
    expect(await slack.send(slack.compose({ user: 'U1', text: 'x' }))).toEqual({ accepted: true });
    slack.sockets[1].send(JSON.stringify({ type: 'disconnect', reason: 'link_disabled' }));
    expect(await ended).toContain('Socket Mode is off');
    expect(slack.sockets).toHaveLength(2);
  });

  test('posts a quick result whose connection was lost', async () => {
    const link = await connect();
    const { message, release } = await hold(link, { waitMs: 1 });
    link.slack.sockets[0].close();
    await until(() => link.slack.sockets[0].readyState === link.slack.sockets[0].CLOSED);
    release();
    expect(await link.ended).toContain('was lost');
    expect(link.slack.replies(message)).toMatchObject([HELLO]);
  });

  test('gives up a connection that has gone silent', async () => {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
    const { slack, ended } = await connect();
    await slack.send(slack.compose({ user: 'U1', text: 'x' }));
    slack.sockets[0].pause();
    vi.advanceTimersByTime(30_000);
    expect(await ended).toContain('was lost');
  });

  test('names a refused token, and connects to no host that is not set up', async () => {
    const { slack, adapter, stop } = await setUp({ socket: true }, { app_token: 'xapp-wrong' });
    await expect(adapter.connect(stop.signal)).rejects.toThrow('Slack refused app_token (invalid_auth)');
    const other = await startMock(() => {});
    const visits = vi.fn();
    other.server.on('connection', visits);
    slack.apiFailures.push({ json: { ok: true, url: `ws://${other.host}/link` } });
    await expect(adapter.connect(stop.signal)).rejects.toThrow("neither Slack's own hosts");
    expect(visits).not.toHaveBeenCalled();
  });

  test.each([
    ['wss://wss-primary.slack.com/link/?ticket=1', true],
    ['ws://wss-primary.slack.com/link', false],
    ['wss://wss-primary.slack.com:8443/link', false],
    ['wss://wss.slack.com.example/link', false],
    ['wss://wss.slack.com@a.example/link', false],
    ['https://wss-primary.slack.com/link', false],
  ])('judges the address %s', (address, allowed) => {
    expect(isSocketUrl(address, {})).toBe(allowed);
  });
});

test('settings name the key that is missing or wrong', () => {
  const pathsOf = (settings) => slackSchema.safeParse(settings).error?.issues.map(({ path }) => path.join());
  expect(pathsOf({})).toEqual(['signing_secret']);
  expect(pathsOf({ app_token: 'x', approval_channel: 'C1' })).toEqual(['bot_token']);
  expect(pathsOf({ app_token: 'x', command: 'two words' })).toEqual(['command']);
});
