// Slack as its documentation describes it: the sender of commands and clicks, reply URLs, the Web API and Socket Mode.
import { createHmac, randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { createServer, request as httpRequest } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { WebSocketServer } from 'ws';
import { readMessage } from './slack-reader.js';

export const SIGNING_SECRET = 'signing-secret-of-the-mock';
const APP_TOKEN = 'xapp-token-of-the-mock';
const BOT_TOKEN = 'xoxb-token-of-the-mock';
const URL_POSTS = 5;
const URL_LIFE_MS = 30 * 60_000;

export const startSlack = (options) => new SlackMock(options).start();
export const startSlackSocket = (options) => startSlack({ ...options, socket: true });

export function signSlack(body, { secret = SIGNING_SECRET, at = Date.now() } = {}) {
  const seconds = Math.floor(at / 1000);
  const signature = createHmac('sha256', secret).update(`v0:${seconds}:${body}`).digest('hex');
  return { 'x-slack-request-timestamp': String(seconds), 'x-slack-signature': `v0=${signature}` };
}

/** A driver of the shared suite. */
class SlackMock {
  platform = 'slack';
  violations = [];
  /** Every connection so far, oldest first. */
  sockets = [];
  /** `{status, json, headers}` for the next calls of the Web API. */
  apiFailures = [];
  #options;
  #server = createServer((request, response) => void this.#serve(request, response));
  #events = new EventEmitter().setMaxListeners(0);
  #messages = new Map();
  #channels = new Map();
  #tickets = new Set();
  #attached = 0;
  #serverUrl;

  constructor({ socket = false, botToken = true } = {}) {
    this.#options = { socket, botToken };
    this.can = { webhook: !socket, lateReplies: true, privateReplies: true, buttons: botToken };
  }

  async start() {
    new WebSocketServer({ server: this.#server, verifyClient: ({ req }) => this.#tickets.delete(req.url) }).on(
      'connection',
      (socket) => this.#welcome(socket),
    );
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${this.#server.address().port}`;
    this.settings = {
      api_base_url: `${this.url}/api`,
      ...(this.#options.socket ? { app_token: APP_TOKEN } : { signing_secret: SIGNING_SECRET }),
      ...(this.#options.botToken && { bot_token: BOT_TOKEN }),
    };
    return this;
  }

  async attach(serverUrl) {
    this.#serverUrl = serverUrl;
    if (!this.#options.socket) return;
    while (this.sockets.length === this.#attached) await once(this.#events, 'connected');
    this.#attached = this.sockets.length;
  }

  /** With `command: '/rate'`, `text` is what follows that. `escaped` is the text as Slack sends it, links and all. */
  compose({ user, text, command = '/skillyard', escaped, channel = 'C0GENERAL' }) {
    const secret = randomUUID();
    const message = { user, text, command, escaped, channel, secret, id: randomUUID(), madeAt: Date.now() };
    Object.assign(message, { url: `${this.url}/commands/${secret}`, shown: [], tries: 0, failures: 0, notBefore: 0 });
    this.#messages.set(`/commands/${secret}`, message);
    return message;
  }

  click({ user, post, decision }) {
    const { action_id, value } = post.actions.find(({ text }) => text.text.toLowerCase() === decision);
    const message = this.compose({ user, text: '', channel: post.channel });
    return Object.assign(message, { action: { type: 'button', action_id, value } });
  }

  async send(message, fault) {
    const { accepted, body } = await (this.#options.socket ? this.#overSocket(message) : this.#post(message, fault));
    if (accepted && body && message.action) this.violations.push('The acknowledgement of a click had a body.');
    else if (accepted && body) this.#show(message.shown, body, message.channel);
    return { accepted };
  }

  replies(message) {
    return message.shown;
  }

  /** A person's id gives their direct messages. */
  posts(channel) {
    if (!this.#channels.has(channel)) this.#channels.set(channel, []);
    return this.#channels.get(channel);
  }

  failReplies(message, count) {
    message.failures = count;
  }

  async close() {
    for (const socket of this.sockets) socket.terminate();
    this.#server.closeAllConnections();
    await new Promise((resolve) => this.#server.close(resolve));
  }

  #payload({ user, text, command, escaped, channel, id, url, action }) {
    const common = { api_app_id: 'A0APP', trigger_id: id, response_url: url };
    if (action)
      return { ...common, type: 'block_actions', user: { id: user }, channel: { id: channel }, actions: [action] };
    const sent = escaped ?? text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
    return { ...common, command, text: sent, user_id: user, team_id: 'T0TEAM', channel_id: channel };
  }

  async #post(message, fault) {
    const payload = this.#payload(message);
    const fields = Object.entries(message.action ? { payload: JSON.stringify(payload) } : payload);
    // Not as URLSearchParams would write it, so that a signature over a rewritten body fails.
    const body = fields.map(([key, value]) => `${key}=${encodeURIComponent(value)}`).join('&');
    const signing = { forged: { secret: 'another-secret' }, stale: { at: Date.now() - 6 * 60_000 } }[fault];
    // Lighter than fetch: the benchmark counts this side's time too, and shares its cores with it.
    const request = httpRequest(`${this.#serverUrl}/chat/slack`, {
      method: 'POST',
      headers: { 'content-type': 'application/x-www-form-urlencoded', ...signSlack(body, signing) },
      agent: false,
    });
    const [response] = await once(request.end(body), 'response');
    const text = await readText(response);
    return { accepted: response.statusCode === 200, body: text && JSON.parse(text) };
  }

  async #overSocket(message) {
    const socket = message.socket ?? this.sockets.at(-1);
    const envelope = {
      envelope_id: randomUUID(),
      type: message.action ? 'interactive' : 'slash_commands',
      accepts_response_payload: !message.action,
      payload: this.#payload(message),
    };
    const acknowledged = once(this.#events, envelope.envelope_id, {
      signal: AbortSignal.timeout(message.waitMs ?? 30_000),
    });
    socket.send(JSON.stringify(envelope));
    return acknowledged.then(
      ([body]) => ({ accepted: true, body }),
      () => ({ accepted: false }),
    );
  }

  #welcome(socket) {
    socket.on('error', () => {});
    socket.on('message', (data) => {
      const { envelope_id, payload } = JSON.parse(data);
      this.#events.emit(envelope_id, payload);
    });
    socket.send(JSON.stringify({ type: 'hello', num_connections: 1 }));
    this.sockets.push(socket);
    if (this.sockets.filter((each) => each.readyState === each.OPEN).length > 10) {
      this.violations.push('More than 10 connections were open.');
    }
    this.#events.emit('connected');
  }

  async #serve(request, response) {
    const sent = await readText(request).catch(() => undefined);
    if (sent === undefined) return;
    const message = this.#messages.get(request.url);
    const answer = message ? this.#reply(message, JSON.parse(sent)) : this.#callApi(request, JSON.parse(sent));
    response.writeHead(answer.status ?? 200, answer.headers).end(answer.text ?? JSON.stringify(answer.json));
  }

  #reply(message, body) {
    if (Date.now() < message.notBefore) this.violations.push('A post came before Retry-After had passed.');
    if (Date.now() - message.madeAt > URL_LIFE_MS) return { status: 404, text: 'expired_url' };
    // Failed posts count here, the harsher reading. With a bot token, being told so is how a server learns to switch.
    if (++message.tries > URL_POSTS) {
      if (!this.#options.botToken) this.violations.push('A reply URL got more than 5 posts.');
      return { status: 404, text: 'used_url' };
    }
    if (message.failures-- > 0) {
      message.notBefore = Date.now() + 1000;
      return { status: 429, headers: { 'retry-after': '1' }, text: 'rate_limited' };
    }
    if (message.action && body.replace_original !== false) this.violations.push('A reply replaced the buttons.');
    const error = this.#show(message.shown, body, message.channel);
    return error ? { status: 400, text: error } : { text: 'ok' };
  }

  #callApi({ url, headers }, body) {
    if (this.apiFailures.length > 0) return this.apiFailures.shift();
    const token = { '/api/apps.connections.open': APP_TOKEN, '/api/chat.postMessage': BOT_TOKEN }[url];
    if (!token) return { json: { ok: false, error: 'unknown_method' } };
    if (headers.authorization !== `Bearer ${token}`) return { json: { ok: false, error: 'invalid_auth' } };
    if (token === APP_TOKEN) {
      const ticket = `/link/?ticket=${randomUUID()}`;
      this.#tickets.add(ticket);
      return { json: { ok: true, url: this.url.replace('http', 'ws') + ticket } };
    }
    const direct = [...this.#messages.values()].some(({ user }) => user === body.channel);
    const seen = { ...body, response_type: direct ? 'ephemeral' : 'in_channel' };
    const error = this.#show(this.posts(body.channel), seen, body.channel);
    return { json: error ? { ok: false, error } : { ok: true } };
  }

  #show(posts, body, channel) {
    const { error, post } = readMessage(body);
    if (error) this.violations.push(`A message was refused: ${error}.`);
    else posts.push({ ...post, channel });
    return error;
  }
}
