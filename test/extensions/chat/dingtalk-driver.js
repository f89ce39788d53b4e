// DingTalk as suite.js drives it. People write in direct chats, where each message has a webhook of its own.
import { setTimeout as sleep } from 'node:timers/promises';
import { APP, signed, startDingTalk } from './dingtalk-mock.js';

export const startDingtalkWebhook = () => startDriver('webhook');
export const startDingtalkSocket = () => startDriver('socket');

async function startDriver(mode) {
  const mock = await startDingTalk();
  let serverUrl;
  let seen;
  let signedAt = 0;

  return {
    platform: 'dingtalk',
    settings: { ...APP, mode, api_base_url: mock.url },
    can: { webhook: mode === 'webhook', lateReplies: true, privateReplies: false, buttons: false },
    async attach(url) {
      serverUrl = url;
      if (mode === 'webhook') return;
      while ([undefined, seen].includes(mock.sockets().at(-1))) await sleep(10);
      seen = mock.sockets().at(-1);
    },
    compose({ user, text, freeText }) {
      const payload = mock.message({ user, text });
      return {
        text,
        slash: freeText ? '' : '/',
        payload,
        secret: new URL(payload.sessionWebhook).searchParams.get('session'),
      };
    },
    async send({ payload, slash, text }, fault) {
      payload.text.content = slash + text;
      if (mode === 'socket') return { accepted: (await mock.push(payload)).status === 200 };
      // Two messages of one millisecond would share a signature, and the second would be refused.
      signedAt = Math.max(signedAt + 1, Date.now());
      const options = { forged: { secret: 'another secret' }, stale: { at: signedAt - 120_000 } }[fault];
      const request = signed(payload, { at: signedAt, ...options });
      const response = await fetch(`${serverUrl}/chat/dingtalk`, { method: 'POST', ...request });
      await response.arrayBuffer();
      return { accepted: response.ok };
    },
    replies: ({ payload }) =>
      mock.sent
        .filter(({ webhook }) => webhook === payload.sessionWebhook)
        .map(({ text, mentions }) => ({ text, private: true, notifies: mentions })),
    failReplies({ payload }, count) {
      mock.failures.set(payload.sessionWebhook, Array(count).fill([200, { errcode: -1, errmsg: 'system busy' }]));
    },
    get violations() {
      return mock.refusals.map((code) => `refused with ${String(code)}`);
    },
    close: async () => mock.close(),
  };
}
