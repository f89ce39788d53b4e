// DingTalk's side of the network, with the limits that its documentation states.
import { createHmac, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { WebSocketServer } from 'ws';

export const APP = { client_id: 'dingapp', client_secret: 'secret-of-the-app' };

const BOT_TOPIC = '/v1.0/im/bot/messages/get';
const SESSION_MS = 90 * 60_000;
const TICKET_MS = 90_000;
const TOKEN_SECONDS = 7200;
const MAX_BYTES = { session: 20_000, api: 15_000 };
const SESSION_POSTS_PER_MINUTE = 20;

/**
 * `sent` fills with the messages that people would see. `refusals` lists the codes of the requests that were turned
 * down. `failures` maps a session's webhook, or a path of the API, to the next answers: `[status, body, headers]`.
 */
export async function startDingTalk() {
  const [tokens, tickets, sessions, waiting] = [new Map(), new Map(), new Map(), new Map()];
  const mock = { sent: [], refusals: [], failures: new Map(), requests: [] };
  const refuse = (code, status = 400) => {
    mock.refusals.push(code);
    return typeof code === 'number'
      ? [200, { errcode: code, errmsg: 'refused' }]
      : [status, { code, message: 'refused' }];
  };
  const grant = (book, lifeMs) => {
    const key = randomUUID();
    book.set(key, Date.now() + lifeMs);
    return key;
  };

  function sendBySession(session, raw) {
    if (!(session?.expires > Date.now())) return refuse(300001);
    if (Buffer.byteLength(raw) > MAX_BYTES.session) return refuse(460101);
    const lastMinute = mock.sent.filter((one) => one.webhook === session.webhook && one.at > Date.now() - 60_000);
    if (lastMinute.length >= SESSION_POSTS_PER_MINUTE) return refuse(410100);
    const { msgtype, text, at } = JSON.parse(raw);
    if (msgtype !== 'text' || !text.content) return refuse(400105);
    const mentions = Boolean(at?.isAtAll || at?.atUserIds?.length || at?.atMobiles?.length);
    mock.sent.push({
      via: 'session',
      webhook: session.webhook,
      to: session.to,
      text: text.content,
      mentions,
      at: Date.now(),
    });
    return [200, { errcode: 0, errmsg: 'ok' }];
  }

  function sendByApi(request, to, { robotCode, msgKey, msgParam }) {
    if (!(tokens.get(request.headers['x-acs-dingtalk-access-token']) > Date.now()))
      return refuse('InvalidAuthentication');
    if (robotCode !== APP.client_id) return refuse('invalidParameter.robotCode.notExsit');
    if (msgKey !== 'sampleText' || typeof msgParam !== 'string' || !to)
      return refuse('invalidParameter.msgParam.invalid');
    if (Buffer.byteLength(msgParam) > MAX_BYTES.api) return refuse('invalidParameter.msgParam.tooLong');
    mock.sent.push({ via: 'api', to, text: JSON.parse(msgParam).content, mentions: false });
    return [200, { processQueryKey: randomUUID(), invalidStaffIdList: [], flowControlledStaffIdList: [] }];
  }

  function answer(request, raw) {
    const { pathname, searchParams } = new URL(request.url, mock.url);
    const body = JSON.parse(raw);
    mock.requests.push(pathname);
    if (pathname === '/v1.0/oauth2/accessToken') {
      if (body.appKey !== APP.client_id || body.appSecret !== APP.client_secret)
        return refuse('invalidClientIdOrSecret');
      return [200, { accessToken: grant(tokens, TOKEN_SECONDS * 1000), expireIn: TOKEN_SECONDS }];
    }
    if (pathname === '/v1.0/gateway/connections/open') {
      if (body.clientId !== APP.client_id || body.clientSecret !== APP.client_secret) return refuse('authFailed', 401);
      if (!body.subscriptions.some(({ type, topic }) => type === 'CALLBACK' && topic === BOT_TOPIC))
        return refuse('noTopic');
      return [200, { endpoint: `${mock.url.replace('http', 'ws')}/connect`, ticket: grant(tickets, TICKET_MS) }];
    }
    const failure = mock.failures.get(searchParams.has('session') ? mock.url + request.url : pathname)?.shift();
    if (failure) return failure;
    if (pathname === '/robot/sendBySession') return sendBySession(sessions.get(searchParams.get('session')), raw);
    if (pathname === '/v1.0/robot/oToMessages/batchSend') return sendByApi(request, body.userIds[0], body);
    if (pathname === '/v1.0/robot/groupMessages/send') return sendByApi(request, body.openConversationId, body);
    return refuse('InvalidAction.NotFound', 404);
  }

  const server = createServer(async (request, response) => {
    const [status, body, headers] = answer(request, await readText(request));
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');

  const verifyClient = ({ req }) => {
    const ticket = new URL(req.url, mock.url).searchParams.get('ticket');
    return tickets.get(ticket) > Date.now() && tickets.delete(ticket);
  };
  const sockets = new WebSocketServer({ server, verifyClient }).on('connection', (socket) => {
    socket.on('error', () => {});
    socket.on('message', (bytes) => {
      const ack = JSON.parse(bytes);
      waiting.get(ack.headers.messageId)?.({ status: ack.code, body: JSON.parse(ack.data) });
    });
  });

  return Object.assign(mock, {
    url: `http://127.0.0.1:${server.address().port}`,
    sockets: () => [...sockets.clients],
    expireTokens: () => tokens.clear(),
    expireSessions: () => sessions.clear(),
    /** A text message to the robot. `user: null` is someone from outside the organisation. */
    message({ text, user = 'ann', id = `msg${randomUUID()}`, group, at = Date.now(), sessionMs = SESSION_MS }) {
      const session = randomUUID();
      const webhook = `${mock.url}/robot/sendBySession?session=${session}`;
      sessions.set(session, { webhook, to: group ?? user, expires: at + sessionMs });
      return {
        msgId: id,
        msgtype: 'text',
        text: { content: group ? ` ${text}` : text },
        conversationId: group ?? `cid-with-${user}`,
        conversationType: group ? '2' : '1',
        ...(group && { isInAtList: true }),
        senderId: `$:LWCP_v1:$${user ?? 'guest'}`,
        ...(user && { senderStaffId: user }),
        senderCorpId: user ? 'corp' : 'other-corp',
        chatbotCorpId: 'corp',
        robotCode: APP.client_id,
        createAt: at,
        sessionWebhook: webhook,
        sessionWebhookExpiredTime: at + sessionMs,
      };
    },
    /** Sends a frame in Stream mode, and gives its acknowledgement. */
    push: (data, { type = 'CALLBACK', topic = BOT_TOPIC, socket = [...sockets.clients].at(-1) } = {}) =>
      new Promise((resolve) => {
        const headers = { topic, messageId: randomUUID(), contentType: 'application/json', time: String(Date.now()) };
        waiting.set(headers.messageId, resolve);
        socket.send(JSON.stringify({ specVersion: '1.0', type, headers, data: JSON.stringify(data) }));
      }),
    close() {
      for (const socket of sockets.clients) socket.terminate();
      server.closeAllConnections();
      server.close();
    },
  });
}

/** The request that carries a message in webhook mode. */
export function signed(message, { secret = APP.client_secret, at = message.createAt } = {}) {
  const sign = createHmac('sha256', secret).update(`${at}\n${secret}`).digest('base64');
  return {
    headers: { 'content-type': 'application/json', timestamp: String(at), sign },
    body: JSON.stringify(message),
  };
}
