// Feishu as suite.js drives it. People write in direct chats, where each reply names the message that it answers.
import { setTimeout as sleep } from 'node:timers/promises';
import { APP, sealed, startFeishu } from './feishu-mock.js';
import { addGateway } from './feishu-socket-mock.js';

const NINE_HOURS_MS = 9 * 3_600_000;
/** Feishu asks for a later try with these. */
const PASSING = new Set([230020, 99991400]);

export const startFeishuWebhook = () => startDriver('webhook');
export const startFeishuSocket = () => startDriver('socket');

async function startDriver(mode) {
  const mock = await startFeishu();
  const gateway = mode === 'socket' && addGateway(mock);
  const clicks = [];
  let serverUrl;
  let seen;

  const post = (sent) => ({
    text: sent.text.replaceAll('\u200b', ''),
    private: !sent.to.startsWith('oc_'),
    notifies: sent.mentions,
    buttons: sent.buttons.length > 0,
    sent,
  });

  async function deliver(event, fault) {
    if (gateway) return (await gateway.push(event)).status === 200;
    const options = { forged: { signingKey: 'another key' }, stale: { at: Date.now() - NINE_HOURS_MS } }[fault];
    const response = await fetch(`${serverUrl}/chat/feishu`, { method: 'POST', ...sealed(event, options) });
    await response.arrayBuffer();
    return response.ok;
  }

  return {
    platform: 'feishu',
    settings: { ...APP, mode, api_base_url: mock.url },
    can: { webhook: !gateway, lateReplies: true, privateReplies: false, buttons: true },
    async attach(url) {
      serverUrl = url;
      if (!gateway) return;
      while (!gateway.newest() || gateway.newest() === seen) await sleep(10);
      seen = gateway.newest();
    },
    compose({ user, text, freeText }) {
      const event = mock.message({ user, text });
      return { text, slash: freeText ? '' : '/', event, id: event.event.message.message_id };
    },
    click({ user, post: { sent }, decision }) {
      const button = sent.buttons.find(({ value }) => value.decision === decision);
      clicks.push({ text: '', event: mock.press(sent, button, user), user, card: sent.id, from: mock.sent.length });
      return clicks.at(-1);
    },
    async send({ event, id, slash, text }, fault) {
      if (id) event.event.message.content = JSON.stringify({ text: slash + text });
      return { accepted: await deliver(event, fault) };
    },
    replies(message) {
      if (message.id) return mock.sent.filter(({ replyTo }) => replyTo === message.id).map(post);
      const next = clicks.slice(clicks.indexOf(message) + 1).find(({ user }) => user === message.user);
      return mock.sent
        .slice(message.from, next?.from)
        .filter(({ to, replyTo }) => (replyTo ? replyTo === message.card : to === message.user))
        .map(post);
    },
    posts: (channel) => mock.sent.filter(({ to, replyTo }) => to === channel && !replyTo).map(post),
    failReplies({ id }, count) {
      const tooFast = [429, { code: 99991400, msg: 'frequency limit' }, { 'x-ogw-ratelimit-reset': '1' }];
      mock.failures.set(id, Array(count).fill(tooFast));
    },
    get violations() {
      return mock.refusals.filter((code) => !PASSING.has(code)).map((code) => `refused with ${String(code)}`);
    },
    async close() {
      if (gateway) gateway.drop();
      mock.close();
    },
  };
}
