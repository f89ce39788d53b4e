import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createAdapter } from '../../../src/extensions/chat/platforms/dingtalk/adapter.js';
import { dingtalkSchema } from '../../../src/extensions/chat/platforms/dingtalk/settings.js';
import { startMock } from '../../support/mock-server.js';
import { until } from '../../support/until.js';
import { APP, signed, startDingTalk } from './dingtalk-mock.js';
import { connect, postTo, recordingHost, vector } from './feishu-dingtalk-host.js';

const TO_PERSON = '/v1.0/robot/oToMessages/batchSend';

async function start(settings = {}) {
  const mock = await startDingTalk();
  onTestFinished(() => mock.close());
  const host = recordingHost();
  const all = dingtalkSchema.parse({ ...APP, mode: 'webhook', api_base_url: mock.url, ...settings });
  const adapter = createAdapter(all, host);
  /** What the gateway is handed for this message. */
  const hear = async (message, changes) => {
    const request = signed({ ...mock.message({ text: '/hi', ...message }), ...changes });
    expect(await postTo(adapter, request)).toEqual({ json: {} });
    return host.received.pop();
  };
  const addressOf = async (message) => (await hear(message)).replyTo.address;
  return { mock, host, adapter, hear, addressOf };
}

const say = (text, more) => ({ text, private: true, ...more });
const shown = (mock) => mock.sent.map(({ via, to, text }) => [via, to, text]);

describe('the webhook', () => {
  test('is served only where the operator chose it', async () => {
    expect((await start({ mode: undefined })).adapter).not.toHaveProperty('webhook');
  });

  test.skipIf(!vector('DingTalk'))('agrees with the outside vector', async () => {
    const {
      secret,
      values: [timestamp, sign],
    } = vector('DingTalk');
    const { adapter } = await start({ client_secret: secret });
    vi.useFakeTimers({ toFake: ['Date'], now: Number(timestamp) });
    onTestFinished(() => vi.useRealTimers());
    expect(await postTo(adapter, { headers: { timestamp, sign }, body: '{}' })).toEqual({ json: {} });
  });

  test('refuses a time more than a minute off, and a reply address that is no session of the platform', async () => {
    const { adapter, mock, host } = await start();
    const message = mock.message({ text: '/hi' });
    for (const at of [Date.now() - 61_000, Date.now() + 150_000, 'now']) {
      expect(await postTo(adapter, signed(message, { at }))).toMatchObject({ refused: 401 });
    }
    expect(await postTo(adapter, { headers: {}, body: '{}' })).toMatchObject({ refused: 401 });
    const other = await startMock(() => {});
    for (const sessionWebhook of [`${other.url}/robot/sendBySession`, `${mock.url}/robot/send?access_token=x`, 'x']) {
      expect(await postTo(adapter, signed({ ...message, sessionWebhook }))).toMatchObject({ refused: 400 });
    }
    expect(host.received).toEqual([]);
  });

  test("reads text and rich text, and takes no outsider for one of the organisation's staff", async () => {
    const { hear } = await start();
    expect(await hear({ group: 'cid1', id: 'm1' })).toMatchObject({
      id: 'm1',
      user: 'ann',
      channel: 'cid1',
      text: '/hi',
    });
    expect((await hear({}, { senderCorpId: 'other-corp' })).user).toBe('$:LWCP_v1:$ann');
    expect((await hear({ user: null })).user).toBe('$:LWCP_v1:$guest');
    const richText = [{ text: '/echo ' }, { type: 'picture' }, { text: 'hi' }];
    expect((await hear({}, { msgtype: 'richText', text: undefined, content: { richText } })).text).toBe('/echo hi');
    expect(await hear({}, { msgtype: 'picture', text: undefined, content: { downloadCode: 'x' } })).toBeUndefined();
  });
});

describe('replies', () => {
  test("to a group's command go to the person alone, unless they are public", async () => {
    const { adapter, mock, host, addressOf } = await start();
    const address = await addressOf({ group: 'cid1' });
    await adapter.deliver(address, say('secret'));
    await adapter.deliver(address, say('@all @13800000000', { private: false }));
    mock.failures.set(TO_PERSON, [[403, { code: 'Forbidden.AccessDenied.AccessTokenPermissionDenied' }]]);
    await adapter.deliver(address, say('secret'));
    expect(host.logs[0].message).toMatch(/PermissionDenied/);
    await adapter.deliver(await addressOf({ group: 'cid1', user: null }), say('secret'));
    const notice = ['session', 'cid1', expect.stringContaining('The answer is private')];
    expect(shown(mock)).toEqual([['api', 'ann', 'secret'], ['session', 'cid1', '@all @13800000000'], notice, notice]);
    expect(mock.sent.some(({ mentions }) => mentions)).toBe(false);
  });

  test('go by the API once the session has expired, is unknown or is blocked', async () => {
    const { adapter, mock, addressOf } = await start();
    await adapter.deliver(await addressOf({ group: 'cid1', sessionMs: -1 }), say('expired', { private: false }));
    expect(mock.refusals).toEqual([]);
    const address = await addressOf();
    mock.failures.set(address.session, [[200, { errcode: 410100 }]]);
    await adapter.deliver(address, say('blocked'));
    mock.expireSessions();
    await adapter.deliver(address, say('unknown'));
    expect(shown(mock)).toEqual([
      ['api', 'cid1', 'expired'],
      ['api', 'ann', 'blocked'],
      ['api', 'ann', 'unknown'],
    ]);
    expect(mock.requests.filter((path) => path.endsWith('accessToken'))).toHaveLength(1);
  });

  test('tell passing failures from lasting ones, also under status 200, and fit where they say so', async () => {
    const { adapter, mock, addressOf } = await start();
    const address = await addressOf({ sessionMs: -1 });
    const outcomeOf = async (...failure) => {
      mock.failures.set(TO_PERSON, failure.length > 0 ? [failure] : []);
      return (await adapter.deliver(address, say('hi'))).outcome;
    };
    expect(await outcomeOf(400, { code: 'send.too.fast' })).toBe('retry');
    expect(await outcomeOf(200, { flowControlledStaffIdList: ['ann'] })).toBe('retry');
    expect(await outcomeOf(200, { invalidStaffIdList: ['ann'] })).toBe('refused');
    mock.expireTokens();
    expect([await outcomeOf(), await outcomeOf()]).toEqual(['retry', 'done']);

    const outsider = await addressOf({ user: null });
    mock.failures.set(outsider.session, [[200, { errcode: 130101 }]]);
    expect(await adapter.deliver(outsider, say('hi'))).toMatchObject({ outcome: 'retry', afterMs: 600_000 });

    const longest = '汉"'.repeat(2997);
    expect([adapter.fits(say(longest)), adapter.fits(say(`${longest}汉`))]).toEqual([true, false]);
    expect(await adapter.deliver(address, say(longest))).toEqual({ outcome: 'done' });
  });
});

describe('Stream mode', () => {
  async function open(settings) {
    const started = await start({ mode: 'socket', ...settings });
    return { ...started, ...connect(started.adapter) };
  }

  test('answers pings, acknowledges only what is stored, and closes when told to', async () => {
    const { mock, host, stop } = await open();
    const socket = await until(() => mock.sockets()[0]);
    socket.send('no JSON');
    const acknowledged = vi.fn();
    let store;
    host.storing = () => new Promise((resolve) => (store = resolve));
    const first = mock.push(mock.message({ text: '/one' })).then(acknowledged);
    await until(() => store);
    host.storing = () => Promise.reject(new Error('the disk is full'));
    void mock.push(mock.message({ text: '/two' })).then(acknowledged);
    await until(() => host.logs.some(({ level }) => level === 'error'));
    expect(await mock.push({ opaque: 'x' }, { type: 'SYSTEM', topic: 'ping' })).toEqual({
      status: 200,
      body: { opaque: 'x' },
    });
    expect(acknowledged).not.toHaveBeenCalled();
    store();
    await first;
    expect(acknowledged.mock.calls).toEqual([[{ status: 200, body: { response: null } }]]);
    expect(await stop()).toBeUndefined();
    await until(() => mock.sockets().length === 0);
  });

  test('opens the next connection on a warning, hears on both, and ends when it is dropped', async () => {
    const { mock, host, ended } = await open();
    const old = await until(() => mock.sockets()[0]);
    void mock.push({ reason: 'connection is expired' }, { type: 'SYSTEM', topic: 'disconnect' });
    const next = await until(() => mock.sockets()[1]);
    await mock.push(mock.message({ text: '/old' }), { socket: old });
    old.terminate();
    await mock.push(mock.message({ text: '/new' }), { socket: next });
    expect(host.received.map(({ text }) => text)).toEqual(['/old', '/new']);
    next.terminate();
    expect((await ended).message).toMatch(/closed the connection/);
  });

  test('neither connects nor replies to another host, and says when the secret is wrong', async () => {
    const reached = vi.fn();
    const other = await startMock(reached);
    const { adapter, mock, host } = await open();
    await until(() => mock.sockets()[0]);
    await mock.push({ ...mock.message({ text: '/hi' }), sessionWebhook: `${other.url}/robot/sendBySession` });
    await adapter.deliver(host.received[0].replyTo.address, say('hi'));
    expect(shown(mock)).toEqual([['api', 'ann', 'hi']]);

    const api = await startMock((_, response) =>
      response.end(JSON.stringify({ endpoint: `ws://${other.host}`, ticket: 't' })),
    );
    expect((await (await open({ api_base_url: api.url })).ended).message).toMatch(/neither DingTalk's own hosts/);
    expect(reached).not.toHaveBeenCalled();
    expect((await (await open({ client_secret: 'wrong' })).ended).message).toMatch(/check client_id and client_secret/);
  });
});
