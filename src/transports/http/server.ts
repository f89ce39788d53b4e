import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { HOUR_MS } from '../../core/durations.js';
import { messageOf, SkillError } from '../../core/errors.js';
import { ChatDoor } from '../../extensions/chat/platforms/door.js';
import type { Runtime } from '../../runtime/runtime.js';
import { McpEndpoint } from '../mcp/http-endpoint.js';
import { Connections } from './connections.js';
import { dispatch } from './dispatch.js';
import { Site } from './site.js';
import { Budgets, Transfer } from './transfer.js';

export interface ListenOptions {
  host: string;
  /** 0 picks a free one. */
  port: number;
}

export interface HttpServer {
  url: string;
  /** Stops accepting, ends listening streams and idle connections, and waits for the answers of running calls. */
  close(): Promise<void>;
}

/** Longer than the minute for which load balancers keep an idle connection, so that they are the ones to close it. */
const KEEP_ALIVE_MS = 65_000;
/** Node's own five minutes would cut off a large file on a slow line. */
const UPLOAD_MS = HOUR_MS;
/** For the answers of calls that the runtime ends when its own time to drain is up. */
const LAST_ANSWERS_MS = 5000;

/** Serves the HTTP API, MCP at `/mcp`, and the chat platforms. */
export async function startHttpServer(runtime: Runtime, { host, port }: ListenOptions): Promise<HttpServer> {
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS, requestTimeout: UPLOAD_MS });
  const connections = new Connections(server);
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    throw cannotListen(error, { host, port });
  }
  const site = new Site(host, server.address() as AddressInfo);
  const mcp = new McpEndpoint(runtime);
  const chat = new ChatDoor(runtime);
  const budgets = new Budgets();
  const onRequest = (request: IncomingMessage, response: ServerResponse): void => {
    const cancellation = connections.track(request.socket, response);
    void dispatch({ runtime, mcp, chat, request, response, cancellation, transfer: new Transfer(budgets) }, site);
  };
  server.on('request', onRequest);
  // A client that asks before it uploads is told to go on only when the body is wanted.
  server.on('checkContinue', onRequest);
  server.on('error', (error) => runtime.log({ level: 'error', message: `HTTP: ${error.message}` }));

  await chat.followSettings();

  let closing: Promise<unknown> | undefined;
  return {
    url: site.url,
    async close() {
      closing ??= Promise.all([
        connections.close(runtime.settings.limits.drain_ms + LAST_ANSWERS_MS),
        mcp.close(),
        chat.close(),
      ]);
      await closing;
    },
  };
}

function cannotListen(cause: unknown, { host, port }: ListenOptions): SkillError {
  const unknownHost = `"${host}" is not an address of this machine. Choose another with --host.`;
  const reasons: Record<string, string> = {
    EADDRINUSE: `port ${port} is already in use. Stop the program that holds it, or choose another with --port.`,
    EACCES: `this user may not use port ${port}. Choose one above 1023 with --port.`,
    EADDRNOTAVAIL: unknownHost,
    ENOTFOUND: unknownHost,
    EAI_AGAIN: unknownHost,
  };
  const reason = reasons[(cause as NodeJS.ErrnoException).code ?? ''] ?? messageOf(cause);
  return new SkillError('INVALID_INPUT', `Cannot listen on ${host}:${port}: ${reason}`, { cause });
}
