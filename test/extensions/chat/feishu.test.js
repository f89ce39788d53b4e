import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createAdapter } from '../../../src/extensions/chat/platforms/feishu/adapter.js';
import { feishuSchema } from '../../../src/extensions/chat/platforms/feishu/settings.js';
import { startMock } from '../../support/mock-server.js';
import { until } from '../../support/until.js';
import { connect, postTo, recordingHost, vector } from './feishu-dingtalk-host.js';
import { APP, BOT, sealed, startFeishu } from './feishu-mock.js';
import { addGateway, hasSdk } from './feishu-socket-mock.js';

const HOUR_MS = 3_600_000;

async function start(settings = {}) {
  const mock = await startFeishu();
  onTestFinished(() => mock.close());
  const host = recordingHost();
  const adapter = createAdapter(feishuSchema.parse({ ...APP, api_base_url: mock.url, ...settings }), host);
  /** What the gateway is handed for this message. */
  const hear = async (event) => {
    expect(await postTo(adapter, sealed(event.header ? event : mock.message(event)))).toEqual({ json: {} });
    return host.received.pop();
  };
  const addressOf = async (message = {}) => (await hear({ text: '/hi', ...message })).replyTo.address;
  return { mock, host, adapter, hear, addressOf };
}

const IN_GROUP = { text: '@_user_1 /hi', group: 'oc_team', mentions: [BOT] };
const say = (text, more) => ({ text, private: true, ...more });
const tokenRequests = (mock) => mock.requests.filter((route) => route.includes('tenant_access_token')).length;

describe('the webhook', () => {
  test('needs an Encrypt Key, and the long connection does not', () => {
    const { app_id, app_secret } = APP;
    expect(feishuSchema.safeParse({ app_id, app_secret }).error.issues[0].path).toEqual(['encrypt_key']);
    expect(feishuSchema.safeParse({ app_id, app_secret, mode: 'socket' }).success).toBe(true);
  });

  test.skipIf(!vector('Feishu decrypt'))('agrees with the outside vectors', async () => {
    const {
      secret,
      values: [encrypt, plain],
    } = vector('Feishu decrypt');
    const [timestamp, nonce, , signature] = vector('Feishu signature').values;
    const { adapter } = await start({ encrypt_key: secret });
    const body = JSON.stringify({ encrypt });
    const headers = {
      'x-lark-request-timestamp': timestamp,
      'x-lark-request-nonce': nonce,
      'x-lark-signature': signature,
    };
    expect(await postTo(adapter, { headers, body })).toEqual({ json: { challenge: JSON.parse(plain).challenge } });
    expect(await postTo(adapter, { headers, body: `${body} ` })).toMatchObject({ refused: 401 });
  });

  test('answers an unsigned challenge only if it is encrypted with the key, and nothing else unsigned', async () => {
    const { adapter, mock, host } = await start();
    const challenge = { type: 'url_verification', challenge: 'abc', token: 'token' };
    const unsigned = (body) => postTo(adapter, { headers: {}, body });
    expect(await unsigned(sealed(challenge).body)).toEqual({ json: { challenge: 'abc' } });
    const event = mock.message({ text: '/hi' });
    const bodies = [
      sealed(challenge, { key: 'other' }).body,
      sealed(event).body,
      '',
      '{"encrypt":7}',
      '{"encrypt":"AAAA"}',
    ];
    bodies.push(JSON.stringify(challenge), JSON.stringify(event), JSON.stringify({ encrypt: 'A'.repeat(30) }));
    const answers = await Promise.all(bodies.map(unsigned));
    // One answer for all, which tells nothing of how far decryption came.
    expect(new Set(answers.map((answer) => JSON.stringify(answer))).size).toBe(1);
    expect(answers[0].refused).toBe(401);
    expect(host.received).toEqual([]);
  });

  test('takes a redelivery seven hours on, but nothing older, from the future, or for another app', async () => {
    const { adapter, mock, host } = await start();
    const send = (at, options) => postTo(adapter, sealed(mock.message({ text: '/hi', at }), options));
    const now = Date.now();
    const foreign = mock.message({ text: '/hi' });
    foreign.header.app_id = 'cli_other';
    const refusals = [
      await send(now - 9 * HOUR_MS),
      await send(now, { at: now - 9 * HOUR_MS }),
      await send(now, { at: now + HOUR_MS }),
      await send(now - 9 * HOUR_MS, { timestamp: 'some other form' }),
      await postTo(adapter, sealed(foreign)),
    ];
    expect(refusals.map(({ refused }) => refused)).toEqual([401, 401, 401, 401, 401]);
    expect(host.received).toEqual([]);
    await send(now - 7.1 * HOUR_MS, { at: now - 7.1 * HOUR_MS });
    await send(now, { timestamp: 'some other form' });
    expect(host.received).toHaveLength(2);
  });

  test("strips the bot's own mention, keeps others, and ignores what is not for the bot", async () => {
    const { hear, mock } = await start();
    const inGroup = async (text, ...mentions) => (await hear({ text, group: 'oc_team', mentions }))?.text;
    expect(await inGroup('@_user_1 /assign @_user_2 now', BOT, 'ou_bob')).toBe('/assign @bob now');
    expect(await inGroup('/rate USD @_user_1', BOT)).toBe('/rate USD');
    expect(await inGroup('@_user_1 /invite @_user_1', BOT)).toBe('/invite @bot');
    expect(await inGroup('@_user_1 /add @_user_10', BOT, ...Array(8).fill('ou_x'), 'ou_ten')).toBe('/add @ten');
    expect(await inGroup('@_user_1 /add @_user_2', BOT, 'ou_Bob" --force')).toBe('/add @Bob_--force');
    expect(await inGroup('@_user_1', BOT)).toBe('');
    expect(await inGroup('/rate USD')).toBeUndefined();
    expect(await inGroup('@_user_1 /rate USD', 'ou_otherbot')).toBeUndefined();
    expect(await inGroup('@_user_1 try @_user_2', 'ou_bob', BOT)).toBeUndefined();
    expect(await hear({ ...IN_GROUP, sender: 'bot' })).toBeUndefined();
    expect(mock.requests.filter((route) => route.includes('bot/v3/info'))).toHaveLength(1);

    const event = mock.message({ ...IN_GROUP, id: 'om_1' });
    const lines = [
      [
        { tag: 'at', user_id: '@_user_1' },
        { tag: 'text', text: ' /get ' },
        { tag: 'a', text: 'a.example' },
      ],
    ];
    Object.assign(event.event.message, { message_type: 'post', content: JSON.stringify({ content: lines }) });
    expect(await hear(event)).toMatchObject({ id: 'om_1', user: 'ou_ann', channel: 'oc_team', text: '/get a.example' });
    Object.assign(event.event.message, { message_type: 'image', content: '{"image_key":"k"}' });
    expect(await hear(event)).toBeUndefined();
  });
});

describe('replies', () => {
  test("to a group's command go to the person alone, unless they are public", async () => {
    const { adapter, mock, addressOf } = await start();
    const address = await addressOf(IN_GROUP);
    await adapter.deliver(address, say('secret'), 'k1');
    await adapter.deliver(address, say('open', { private: false }), 'k2');
    mock.failures.set('ou_ann', [[400, { code: 230013, msg: 'no availability to this user' }]]);
    expect(await adapter.deliver(address, say('secret'), 'k3')).toMatchObject({ outcome: 'refused' });
    mock.recall(address.message);
    await adapter.deliver(address, say('after a recall', { private: false }), 'k4');
    expect(mock.sent.map(({ to, text }) => [to, text])).toEqual([
      ['ou_ann', 'secret'],
      ['oc_team', 'open'],
      ['oc_team', expect.stringContaining('refused to send it to you')],
      ['ou_ann', 'after a recall'],
    ]);
  });

  test('show once however often they are tried, mention nobody, and fit where they say so', async () => {
    const { adapter, mock, addressOf } = await start();
    const address = await addressOf();
    const text = '<at user_id="all">x</at> <AT id=all></AT> [bank](https://a.example) 1 < 2';
    for (const key of ['same', 'same']) await adapter.deliver(address, say(text), key);
    expect(mock.sent).toMatchObject([{ mentions: false, text: expect.not.stringContaining('](') }]);
    expect(mock.sent[0].text.replaceAll('\u200b', '')).toBe(text);

    const card = (count) => say('汉"'.repeat(count), { approval: { callId: 'c1' } });
    let count = 5000;
    while (!adapter.fits(card(count))) count -= 10;
    expect(count).toBeLessThan(5000);
    expect(await adapter.deliver(address, card(count), 'k'.repeat(50))).toEqual({ outcome: 'done' });
  });

  test('share one token, and replace it before it expires or when it is revoked', async () => {
    const { adapter, mock } = await start();
    const send = (n) => adapter.deliver({ chat: `oc_${n}` }, say('hi'), `k${n}`);
    await Promise.all([1, 2, 3].map(send));
    expect(tokenRequests(mock)).toBe(1);
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 1.9 * HOUR_MS });
    onTestFinished(() => vi.useRealTimers());
    await send(4);
    expect([tokenRequests(mock), mock.refusals]).toEqual([2, []]);
    mock.expireTokens();
    expect(await send(5)).toEqual({ outcome: 'done' });
    expect(mock.sent).toHaveLength(5);
  });

  test('tell passing failures from lasting ones, also under status 200', async () => {
    const { adapter, mock } = await start();
    const outcomeOf = (...failure) => {
      mock.failures.set('oc_1', [failure]);
      return adapter.deliver({ chat: 'oc_1' }, say('hi'), 'k');
    };
    expect(await outcomeOf(429, { code: 99991400 }, { 'x-ogw-ratelimit-reset': '7' })).toMatchObject({ afterMs: 7000 });
    expect(await outcomeOf(400, { code: 230020 })).toMatchObject({ outcome: 'retry' });
    expect(await outcomeOf(502, 'bad gateway')).toMatchObject({ outcome: 'retry' });
    expect(await outcomeOf(200, { code: 230028 })).toEqual({
      outcome: 'refused',
      reason: 'Feishu answered code 230028',
    });
    const wrong = await start({ app_secret: 'wrong' });
    await expect(wrong.adapter.deliver({ chat: 'oc_1' }, say('hi'), 'k')).rejects.toThrow(
      'check app_id and app_secret',
    );
  });

  test('carry buttons whose clicks name the call, and count for five minutes', async () => {
    const { adapter, mock, hear } = await start();
    await adapter.deliver(adapter.channelAddress('oc_ops'), say('May it?', { approval: { callId: 'c1' } }), 'k');
    const [card] = mock.sent;
    const [approve, reject] = card.buttons.map((button) => mock.press(card, button, 'ou_boss'));
    expect(await hear(approve)).toMatchObject({ kind: 'click', user: 'ou_boss', callId: 'c1', decision: 'approve' });
    expect(await hear(reject)).toMatchObject({ decision: 'reject', channel: 'oc_ops' });
    expect(await postTo(adapter, sealed(approve, { at: Date.now() - HOUR_MS }))).toMatchObject({ refused: 401 });
  });
});

describe.skipIf(!hasSdk)('the long connection', () => {
  async function open(settings) {
    const started = await start({ mode: 'socket', ...settings });
    return { ...started, gateway: addGateway(started.mock), ...connect(started.adapter) };
  }

  test('acknowledges only what is stored, and closes when told to', async () => {
    const { adapter, mock, host, gateway, stop } = await open();
    expect(adapter).not.toHaveProperty('webhook');
    await until(gateway.newest);
    let store;
    host.storing = () => new Promise((resolve) => (store = resolve));
    const acknowledged = vi.fn();
    const first = gateway.push(mock.message({ text: '/one' })).then(acknowledged);
    await until(() => store);
    host.storing = () => Promise.reject(new Error('the disk is full'));
    expect((await gateway.push(mock.message({ text: '/two' }))).status).toBe(500);
    expect(acknowledged).not.toHaveBeenCalled();
    store();
    await first;
    expect(acknowledged).toHaveBeenCalledWith({ status: 200, body: {} });
    expect(await stop()).toBeUndefined();
    await until(() => gateway.connections() === 0);
  });

  test('ends when it is dropped, and the SDK opens none behind our back', async () => {
    const { adapter, mock, gateway, ended } = await open();
    await until(gateway.newest);
    gateway.drop();
    expect((await ended).message).toMatch(/closed the connection/);
    connect(adapter);
    await until(gateway.newest);
    await gateway.push(mock.message({ text: '/hi' }));
    expect(mock.requests.filter((route) => route.includes('/ws/endpoint'))).toHaveLength(2);
  });

  test('says why it cannot start', async () => {
    expect((await (await open({ app_secret: 'wrong' })).ended).message).toMatch(/auth failed/);
    const misled = await start({ mode: 'socket' });
    const elsewhere = await startMock((request) => request.destroy());
    const URL = `${elsewhere.url.replace('http', 'ws')}/ws?device_id=1&service_id=1`;
    misled.mock.routes['POST /callback/ws/endpoint'] = () => [200, { code: 0, data: { URL, ClientConfig: {} } }];
    expect((await connect(misled.adapter).ended).message).toMatch(/neither Feishu's own hosts/);
    const down = await startMock((request) => request.destroy());
    expect((await (await open({ api_base_url: down.url })).ended).message).toMatch(/did not answer/);
    expect((await (await open({ app_id: 'cli_short' })).ended).message).toMatch(/16 hexadecimal digits/);
  });
});
