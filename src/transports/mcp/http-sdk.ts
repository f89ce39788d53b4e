import type { ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { createMcpHandler, type McpHttpHandler, type McpServerFactory } from '@modelcontextprotocol/server';
import { isObject } from '../../core/json.js';
import type { Log } from '../../core/log.js';
import type { Link } from './client.js';
import { requestIdOf } from './plain-request.js';
import { followCancellation } from './relay.js';
import type { McpExchange, Scope } from './scope.js';
import { type CancellationOf, createSdkServer } from './sdk-server.js';

/** Passed in `authInfo`, the only value that the SDK's handler hands through to the server factory. */
type Passed = { scope: Scope; link: Link; cancellationOf: CancellationOf };

/** The SDK's HTTP handler, on Node's own request and response. */
export class HttpSdk {
  readonly #requests: McpHttpHandler;
  /** A separate handler, because closing one ends its running calls as well as its subscriptions. */
  readonly #subscriptions: McpHttpHandler;

  constructor(log: Log) {
    const onerror = (error: Error): void => log({ level: 'debug', message: `MCP: ${error.message}` });
    this.#requests = createMcpHandler(createServer, { onerror });
    this.#subscriptions = createMcpHandler(createServer, { onerror });
  }

  /** The SDK gets the parsed body alone. Without one it answers a POST with a parse error. */
  async serve(exchange: McpExchange, link: Link, cancellationOf: CancellationOf): Promise<void> {
    const { scope, request, response, message, cancellation } = exchange;
    const controller = new AbortController();
    cancellation.on(() => controller.abort());
    for (const id of Array.isArray(message) && scope.runtime.shared ? message.map(requestIdOf) : [])
      if (id !== undefined) followCancellation(exchange, id, cancellationOf(id));
    const extra: Passed = { scope, link, cancellationOf };
    const headers = Object.entries(request.headers).map(([name, value]): [string, string] => [name, String(value)]);
    const subscribes = isObject(message) && message.method === 'subscriptions/listen';
    const reply = await (subscribes ? this.#subscriptions : this.#requests).fetch(
      new Request('http://localhost/mcp', { method: request.method, headers, signal: controller.signal }),
      { parsedBody: message, authInfo: { token: '', clientId: scope.caller.id, scopes: [], extra } },
    );
    reply.headers.forEach((value, name) => {
      if (name !== 'connection') response.setHeader(name, value);
    });
    response.writeHead(reply.status);
    // These fail only when the client has gone.
    if (subscribes) await pipeline(reply.body ?? [], response).catch(() => {});
    else await writeAll(reply.body ?? [], response).catch(() => response.destroy());
  }

  notifyListChanged(): void {
    this.#subscriptions.notify.toolsChanged();
  }

  endSubscriptions(): Promise<void> {
    return this.#subscriptions.close();
  }
}

/** The SDK would buffer whatever we left unread. In the response, it counts toward the limit on unread replies. */
async function writeAll(body: AsyncIterable<Uint8Array> | never[], response: ServerResponse): Promise<void> {
  for await (const chunk of body) {
    if (response.destroyed) return;
    response.write(chunk);
  }
  response.end();
}

const createServer: McpServerFactory = ({ era, authInfo }) => {
  const passed = authInfo?.extra as Passed;
  return createSdkServer(passed.scope, era, passed.link, passed.cancellationOf);
};
