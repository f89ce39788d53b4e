import type { IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { SkillError } from '../../../core/errors.js';
import { type Channel, MODERN_REVISION, type Receiver, RpcError, type Sent } from '../connection.js';
import type { Endpoint } from './endpoint.js';
import { mirroredHeaders } from './mirrored-headers.js';
import { excerptOf, isEventStream, readEvents, readText } from './read-messages.js';

const ACCEPT = 'application/json, text/event-stream';
/** For a message that no caller waits for. */
const NOTICE_MS = 10_000;
const GOODBYE_MS = 2000;
const LISTEN_MS = 500;
const RESUME_MS = 1000;

type Request = NonNullable<Sent['request']>;

/** Streamable HTTP: each message is a POST, whose reply holds the answer as JSON or as a stream of events. */
export class StreamableChannel implements Channel {
  readonly prefersModern = true;
  /** The status with which the server refused `initialize`, if it did. */
  refusedWith: number | undefined;
  readonly #endpoint: Endpoint;
  readonly #receiver: Receiver;
  readonly #closing = new AbortController();
  #revision: string | undefined;
  #session: string | undefined;
  #isListening = false;

  constructor(endpoint: Endpoint, receiver: Receiver) {
    this.#endpoint = endpoint;
    this.#receiver = receiver;
  }

  get stateless(): boolean {
    return this.#session === undefined;
  }

  async send(body: string, { revision, request }: Sent): Promise<void> {
    this.#revision = revision;
    if (request) return this.#ask(body, request);
    // There, closing a request's stream cancels it, and the client has nothing else to tell.
    if (revision === MODERN_REVISION) return;
    const signal = AbortSignal.timeout(NOTICE_MS);
    (await this.#endpoint.send({ method: 'POST', headers: this.#headers(), body, signal })).resume();
  }

  async close(): Promise<void> {
    this.#closing.abort();
    if (this.#session !== undefined) {
      // Neither a dialled socket nor `AbortSignal.timeout` keeps the process alive for the answer.
      const patience = new AbortController();
      const timer = setTimeout(() => patience.abort(), GOODBYE_MS);
      await this.#endpoint
        .send({ method: 'DELETE', headers: this.#headers(), signal: patience.signal })
        .catch(() => {});
      clearTimeout(timer);
    }
    this.#endpoint.close();
  }

  async #ask(body: string, request: Request): Promise<void> {
    const { id, method, paramsJson, exchange } = request;
    if (this.#session !== undefined && !this.#isListening) await this.#listen();
    const headers = {
      ...this.#headers(),
      ...(this.#revision === MODERN_REVISION && mirroredHeaders(method, paramsJson, exchange.inputSchema)),
    };
    const reply = await this.#endpoint.send({ method: 'POST', headers, body, signal: exchange.signal });
    const status = reply.statusCode ?? 0;
    if (status >= 300) throw await this.#refusal(reply, request);
    if (method === 'initialize') this.#session = reply.headers['mcp-session-id']?.toString();
    if (isEventStream(reply)) await this.#follow(reply, request);
    else this.#receiver.receive(await readText(reply), id);
    // An accepted request may be answered on the session's own stream.
    if (!this.#receiver.isWaiting(id) || (status === 202 && this.#session !== undefined)) return;
    if (isEventStream(reply) || !reply.complete) throw this.#endpoint.lost();
    throw new RpcError(undefined, `What ${this.#endpoint.url.host} answered is not MCP. Check the URL.`);
  }

  /** An older server may close a stream whose events have ids, and give the rest on request. */
  async #follow(first: IncomingMessage, { id, exchange: { signal } }: Request): Promise<void> {
    let lastEvent: string | undefined;
    let waitMs = RESUME_MS;
    for (let reply = first; isEventStream(reply); ) {
      const stream = reply;
      await readEvents(
        stream,
        (event) => {
          lastEvent = event.id ?? lastEvent;
          this.#receiver.receive(event.data, id);
          // A stream that ends by itself leaves its connection for the next request.
          if (!this.#receiver.isWaiting(id)) setTimeout(() => stream.destroy(), GOODBYE_MS).unref();
        },
        (asked) => (waitMs = asked),
      );
      if (!this.#receiver.isWaiting(id)) return;
      if (!lastEvent || this.#revision === MODERN_REVISION) return;
      await sleep(waitMs, undefined, { signal });
      const headers = { ...this.#headers(), 'last-event-id': lastEvent };
      // The request has been sent, so no failure here may pass for one that had no effect.
      reply = await this.#endpoint
        .send({ method: 'GET', headers, signal })
        .catch(() => Promise.reject(this.#endpoint.lost()));
      if (!isEventStream(reply)) reply.destroy();
    }
  }

  /** Opens the stream on which an older server asks what it has tied to no request. */
  async #listen(): Promise<void> {
    this.#isListening = true;
    const opening = this.#endpoint.send({ method: 'GET', headers: this.#headers(), signal: this.#closing.signal });
    const reading = opening.then(async (reply) => {
      if (!isEventStream(reply)) return void reply.resume();
      await readEvents(reply, ({ data }) => this.#receiver.receive(data));
      this.#isListening = false;
    });
    reading.catch(() => (this.#isListening = false));
    // Some servers hold the headers back until they have something to say.
    await Promise.race([opening.catch(() => {}), sleep(LISTEN_MS, undefined, { ref: false })]);
  }

  async #refusal(reply: IncomingMessage, { id, method }: Request): Promise<Error> {
    const status = reply.statusCode ?? 0;
    const text = await readText(reply);
    const failure = this.#endpoint.refusal(reply, excerptOf(text));
    if (method === 'initialize') this.refusedWith = status;
    if ([401, 403, 429].includes(status)) return failure;
    // Older servers refuse an unknown method in every imaginable way.
    if (method === 'server/discover') return new RpcError(undefined, failure.message);
    // The protocol asks for 404, but many servers answer 400.
    if (this.#session !== undefined && (status === 404 || (status === 400 && /session/i.test(text)))) {
      this.#session = undefined;
      const message = `${this.#endpoint.url.host} has ended the session. The next call opens a new one.`;
      const expired = new SkillError('SKILL_EXECUTION_FAILED', message, {
        noEffect: true,
        details: { session: 'ended' },
      });
      // Other open requests may have been acted on, so they fail in another way, once this one has.
      setImmediate(() => this.#receiver.end(this.#endpoint.lost()));
      return expired;
    }
    if (status < 500) this.#receiver.receive(text, id);
    return failure;
  }

  #headers(): Record<string, string> {
    return {
      accept: ACCEPT,
      ...(this.#revision !== undefined && { 'mcp-protocol-version': this.#revision }),
      ...(this.#session !== undefined && { 'mcp-session-id': this.#session }),
    };
  }
}
