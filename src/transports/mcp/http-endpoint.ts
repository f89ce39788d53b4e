import type { IncomingHttpHeaders } from 'node:http';
import { ownerOf } from '../../core/caller.js';
import { Cancellation } from '../../core/cancellation.js';
import { SkillError } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import { isLarge, nextTurn } from '../../core/large-values/turns.js';
import type { Runtime } from '../../runtime/runtime.js';
import { callTool } from './call-tool.js';
import { HttpReply } from './http-reply.js';
import type { HttpSdk } from './http-sdk.js';
import { HttpSessions, SESSION_HEADER, withSession } from './http-sessions.js';
import { KeepAlive } from './keep-alive.js';
import { OpenRequests } from './open-requests.js';
import { mirroredSchema } from './param-headers.js';
import { answerOpening } from './opening.js';
import { cancelledId, type PlainRequest, readPlainRequest, requestIdOf } from './plain-request.js';
import { answer, LEGACY_REVISIONS, LIST_CHANGED, MODERN_REVISION, type RequestId } from './protocol.js';
import type { McpExchange } from './scope.js';

const MAX_STREAMS = 1024;
/** The SDK refuses a longer batch. */
const MAX_BATCH = 100;
const JSON_TYPE = /^application\/json(?:; ?charset=utf-8)?$/i;
/** A name that the `Mcp-Name` header carries as it is. */
const BARE_NAME = /^[\w.@^~-]+$/;

const NO_SSE = JSON.stringify({
  jsonrpc: '2.0',
  id: null,
  error: {
    code: -32000,
    message: "This server does not speak HTTP+SSE. Set the client's transport to Streamable HTTP.",
  },
});

/** MCP over HTTP. */
export class McpEndpoint {
  readonly #runtime: Runtime;
  readonly #open = new OpenRequests();
  readonly #keepAlive = new KeepAlive();
  readonly #sessions = new HttpSessions();
  readonly #streams = new Set<HttpReply>();
  readonly #unsubscribe: () => void;
  #sdk: Promise<HttpSdk> | undefined;
  #closed = false;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.#unsubscribe = runtime.skills.onChange(() => {
      for (const stream of this.#streams) stream.send(LIST_CHANGED);
      this.#sdk?.then((sdk) => sdk.notifyListChanged()).catch(() => {});
    });
  }

  serve(received: McpExchange): Promise<void> | void {
    const exchange = withSession(received);
    const { method, headers } = exchange.request;
    if (method === 'GET' && isLegacy(headers) && accepts(headers, 'text/event-stream')) return this.#listen(exchange);
    const request = readPlainRequest(exchange.message);
    if (request?.method === 'tools/call' && headersAgree(exchange, request)) return this.#call(exchange, request);
    const list =
      request?.method === 'tools/list' && headersAgree(exchange, request) && answerOpening(exchange.scope, request);
    if (list) return new HttpReply(exchange.response, this.#keepAlive).end(list);
    if (this.#sessions.questions.receive(ownerOf(exchange.scope.caller), exchange.message)) {
      return void exchange.response.writeHead(202).end();
    }
    return this.#passToSdk(exchange);
  }

  /** Ends the streams that only listen. Running calls still get their answers. */
  async close(): Promise<void> {
    this.#closed = true;
    this.#unsubscribe();
    this.#sessions.questions.close();
    for (const stream of this.#streams) stream.end();
    await (await this.#sdk)?.endSubscriptions();
  }

  async #call(exchange: McpExchange, { id, params, era }: PlainRequest): Promise<void> {
    const { scope, response, cancellation } = exchange;
    const reply = new HttpReply(response, this.#keepAlive);
    const key = keyOf(exchange, id);
    if (key) this.#open.add(key, cancellation);
    try {
      const link = this.#sessions.linkFor(exchange);
      const result = await callTool(scope, { params, era, link, cancellation, send: (message) => reply.send(message) });
      if (isLarge(result)) await nextTurn();
      if (!cancellation.reason) reply.end(answer(id, era, result));
    } finally {
      reply.end();
      if (key) this.#open.remove(key, cancellation);
    }
  }

  /** The stream on which a legacy client hears that the list has changed. */
  #listen({ request: { headers }, response, cancellation }: McpExchange): void {
    if (cancellation.reason) return;
    // An HTTP+SSE client opens the stream before it has initialised, and would wait for ever for an `endpoint` event.
    if (!headers[SESSION_HEADER] && !headers['mcp-protocol-version']) {
      return void response.writeHead(405, { allow: 'POST', 'content-type': 'application/json' }).end(NO_SSE);
    }
    this.#refuseIfClosed();
    if (this.#streams.size >= MAX_STREAMS) {
      throw new SkillError('OVERLOADED', `${MAX_STREAMS} MCP clients are listening already. Try again later.`);
    }
    const stream = new HttpReply(response, this.#keepAlive);
    this.#streams.add(stream);
    cancellation.on(() => {
      this.#streams.delete(stream);
      stream.end();
    });
    stream.comment('listening');
  }

  async #passToSdk(exchange: McpExchange): Promise<void> {
    const { message, response, cancellation } = exchange;
    this.#sessions.observe(exchange);
    const requests: { id: RequestId; key: string | undefined; own: Cancellation }[] = [];
    for (const part of Array.isArray(message) ? message.slice(0, MAX_BATCH) : [message]) {
      const cancelled = keyOf(exchange, cancelledId(part));
      if (cancelled) this.#open.cancel(cancelled, 'cancelled');
      const id = requestIdOf(part);
      if (id === undefined) continue;
      requests.push({ id, key: keyOf(exchange, id), own: part === message ? cancellation : branch(cancellation) });
    }
    for (const { key, own } of requests) if (key) this.#open.add(key, own);
    try {
      this.#sdk ??= import('./http-sdk.js').then(({ HttpSdk }) => new HttpSdk(this.#runtime.log));
      const sdk = await this.#sdk;
      if (isObject(message) && message.method === 'subscriptions/listen') this.#refuseIfClosed();
      if (cancellation.reason) return new HttpReply(response, this.#keepAlive).end();
      await sdk.serve(
        exchange,
        this.#sessions.linkFor(exchange),
        (id) => requests.find((request) => request.id === id)?.own,
      );
    } finally {
      for (const { key, own } of requests) if (key) this.#open.remove(key, own);
    }
  }

  #refuseIfClosed(): void {
    if (this.#closed) throw new SkillError('OVERLOADED', 'The server is shutting down. Connect again.');
  }
}

/** A request without a session has no key, as nothing would tell it from another client's. */
function keyOf({ scope, request }: McpExchange, id: RequestId | undefined): string | undefined {
  const session = request.headers[SESSION_HEADER];
  return session && id !== undefined
    ? `${session as string}\n${ownerOf(scope.caller)}\n${JSON.stringify(id)}`
    : undefined;
}

/** For one request of a batch, which can be cancelled without the others. */
function branch(parent: Cancellation): Cancellation {
  const child = new Cancellation();
  parent.on((reason) => child.cancel(reason));
  return child;
}

function headersAgree({ scope, request: { headers } }: McpExchange, { era, method, params }: PlainRequest): boolean {
  if (!JSON_TYPE.test(headers['content-type'] ?? '')) return false;
  if (!accepts(headers, 'application/json') || !accepts(headers, 'text/event-stream')) return false;
  if (era === 'legacy') return isLegacy(headers);
  if (headers['mcp-protocol-version'] !== MODERN_REVISION || headers['mcp-method'] !== method) return false;
  if (method === 'tools/list') return headers['mcp-name'] === undefined;
  return (
    headers['mcp-name'] === params.name &&
    BARE_NAME.test(String(params.name)) &&
    !mirroredSchema(scope, String(params.name))
  );
}

function isLegacy(headers: IncomingHttpHeaders): boolean {
  const revision = headers['mcp-protocol-version'];
  return revision === undefined || LEGACY_REVISIONS.includes(revision);
}

function accepts({ accept }: IncomingHttpHeaders, type: string): boolean {
  return accept?.includes(type) ?? false;
}
