// Feishu's side of the network, with the limits that its documentation states.
import { createCipheriv, createHash, randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as readText } from 'node:stream/consumers';

export const APP = {
  app_id: 'cli_0123456789abcdef',
  app_secret: 'secret-of-the-app',
  encrypt_key: 'encrypt-key-of-the-app',
};
export const BOT = 'ou_bot';

const TOKEN_SECONDS = 7200;
const MAX_BYTES = { text: 150_000, interactive: 30_000 };
const PER_SECOND = { app: 50, receiver: 5 };

/**
 * `sent` fills with the messages that people would see. `refusals` lists the codes of the requests that were turned
 * down. `failures` maps a receiver, or a message that is replied to, to the next answers: `[status, body, headers]`.
 */
export async function startFeishu() {
  const tokens = new Map();
  const chats = new Map();
  const recent = [];
  const mock = { sent: [], refusals: [], failures: new Map(), requests: [], tokenSeconds: TOKEN_SECONDS, routes: {} };
  const refuse = (code, msg, status = 400, headers = {}) => {
    mock.refusals.push(code);
    return [status, { code, msg }, headers];
  };

  function issueToken({ app_id, app_secret }) {
    if (app_id !== APP.app_id || app_secret !== APP.app_secret) return refuse(10014, 'app secret invalid', 200);
    const token = `t-${randomUUID()}`;
    tokens.set(token, Date.now() + mock.tokenSeconds * 1000);
    return [200, { code: 0, msg: 'ok', tenant_access_token: token, expire: mock.tokenSeconds }];
  }

  function send(to, raw, extra = {}) {
    const failure = mock.failures.get(extra.replyTo ?? to)?.shift();
    if (failure) return failure;
    const { msg_type: type, content, uuid } = JSON.parse(raw);
    if (!MAX_BYTES[type] || typeof content !== 'string' || uuid?.length > 50)
      return refuse(230001, 'invalid parameter');
    if (Buffer.byteLength(raw) > MAX_BYTES[type]) return refuse(230025, 'the content is too long');
    const lastSecond = recent.filter(({ at }) => at > Date.now() - 1000);
    if (lastSecond.length >= PER_SECOND.app) {
      return refuse(99991400, 'request trigger frequency limit', 429, { 'x-ogw-ratelimit-reset': '1' });
    }
    if (lastSecond.filter((one) => one.to === to).length >= PER_SECOND.receiver) return refuse(230020, 'rate limit');
    recent.push({ to, at: Date.now() });
    let message = uuid && mock.sent.find((one) => one.uuid === uuid);
    if (!message) {
      const parsed = JSON.parse(content);
      message = { id: `om_${randomUUID()}`, to, uuid, type, content: parsed, ...shown(type, parsed), ...extra };
      mock.sent.push(message);
      chats.set(message.id, to);
    }
    return [200, { code: 0, msg: 'success', data: { message_id: message.id } }];
  }

  function answer(request, raw) {
    const { pathname, searchParams } = new URL(request.url, mock.url);
    const route = `${request.method} ${pathname}`;
    mock.requests.push(route);
    if (mock.routes[route]) return mock.routes[route](raw);
    if (route === 'POST /open-apis/auth/v3/tenant_access_token/internal') return issueToken(JSON.parse(raw));
    const expiry = tokens.get(request.headers.authorization?.replace('Bearer ', '')) ?? 0;
    if (expiry < Date.now()) return refuse(99991663, 'Invalid access token for authorization');
    if (route === 'GET /open-apis/bot/v3/info') return [200, { code: 0, msg: 'ok', bot: { open_id: BOT } }];
    if (route === 'POST /open-apis/im/v1/messages') {
      const to = JSON.parse(raw).receive_id;
      const type = to.startsWith('oc_') ? 'chat_id' : 'open_id';
      return searchParams.get('receive_id_type') === type ? send(to, raw) : refuse(230001, 'invalid receive_id');
    }
    const replyTo = /^POST \/open-apis\/im\/v1\/messages\/([^/]+)\/reply$/.exec(route)?.[1];
    if (!replyTo) return refuse(404, 'no such API', 404);
    return chats.has(replyTo)
      ? send(chats.get(replyTo), raw, { replyTo })
      : refuse(230011, 'the message was withdrawn');
  }

  const server = createServer(async (request, response) => {
    const [status, body, headers] = await answer(request, await readText(request));
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');

  return Object.assign(mock, {
    server,
    url: `http://127.0.0.1:${server.address().port}`,
    expireTokens: () => tokens.clear(),
    recall: (id) => chats.delete(id),
    /** The event for a text message. In a group, `mentions` are the open ids for which `@_user_N` stand. */
    message({
      text,
      user = 'ou_ann',
      id = `om_${randomUUID()}`,
      group,
      mentions = [],
      at = Date.now(),
      sender = 'user',
    }) {
      chats.set(id, group ?? user);
      return envelope('im.message.receive_v1', String(at), {
        sender: { sender_id: { open_id: user }, sender_type: sender, tenant_key: 'tenant' },
        message: {
          message_id: id,
          create_time: String(at),
          chat_id: group ?? `oc_with_${user}`,
          chat_type: group ? 'group' : 'p2p',
          message_type: 'text',
          content: JSON.stringify({ text }),
          mentions: mentions.map((open_id, index) => ({
            key: `@_user_${index + 1}`,
            id: { open_id },
            name: open_id.slice(3),
          })),
        },
      });
    },
    /** The callback for a press of a button of a card in `sent`. Its time is in microseconds. */
    press(card, button, user) {
      return envelope('card.action.trigger', `${Date.now()}000`, {
        operator: { open_id: user, tenant_key: 'tenant' },
        action: { tag: 'button', value: button.value },
        context: { open_message_id: card.id, open_chat_id: card.to },
      });
    },
    close() {
      server.closeAllConnections();
      server.close();
    },
  });
}

/** The request that carries a payload in webhook mode. */
export function sealed(payload, { key = APP.encrypt_key, signingKey = key, at = Date.now(), timestamp } = {}) {
  const iv = randomBytes(16);
  const cipher = createCipheriv('aes-256-cbc', createHash('sha256').update(key).digest(), iv);
  const encrypt = Buffer.concat([iv, cipher.update(JSON.stringify(payload)), cipher.final()]).toString('base64');
  // The space fails a receiver that checks the signature on JSON that it wrote out again.
  const body = `{"encrypt": "${encrypt}"}`;
  const stamp = timestamp ?? String(Math.floor(at / 1000));
  const nonce = randomUUID();
  const signature = createHash('sha256').update(`${stamp}${nonce}${signingKey}${body}`).digest('hex');
  const headers = {
    'content-type': 'application/json',
    'x-lark-request-timestamp': stamp,
    'x-lark-request-nonce': nonce,
    'x-lark-signature': signature,
  };
  return { headers, body };
}

function envelope(event_type, create_time, event) {
  const header = { event_id: randomUUID(), event_type, create_time, token: 'token', app_id: APP.app_id };
  return { schema: '2.0', header, event };
}

/** What a client makes of a message: its text, its buttons, and whether it notifies anyone. */
function shown(type, content) {
  if (type === 'text') return { text: content.text, buttons: [], mentions: /<at\b/i.test(content.text) };
  const texts = content.elements.flatMap((element) => element.text ?? []);
  return {
    text: texts.map((text) => text.content).join('\n'),
    buttons: content.elements.flatMap((element) => element.actions ?? []),
    mentions: texts.some((text) => text.tag !== 'plain_text' && /<at\b/i.test(text.content)),
  };
}
