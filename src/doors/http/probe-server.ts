import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Runtime } from '../../runtime.js';
import { messageOf, SkillError } from '../../skill/errors.js';
import { ChatDoor } from '../chat/door.js';
import { McpEndpoint } from '../mcp/http-endpoint.js';
import { Connections } from './connections.js';
import { dispatch } from './dispatch.js';
import { failed, send } from './reply.js';
import type { HttpServer, ListenOptions } from './server.js';
import { Site } from './site.js';

const PATHS = ['/healthz', '/readyz', '/metrics'];
const CLOSE_MS = 1000;

/** A worker's port: its health and its metrics, under the same rules as a server's, and nothing else. */
export async function startProbeServer(runtime: Runtime, { host, port }: ListenOptions): Promise<HttpServer> {
  const server = createServer();
  const connections = new Connections(server);
  await once(server.listen(port, host), 'listening').catch((cause: unknown) => {
    const message = `Cannot listen on ${host}:${port}: ${messageOf(cause)}. Choose another --host or --port.`;
    throw new SkillError('INVALID_INPUT', message, { cause });
  });
  const site = new Site(host, server.address() as AddressInfo);
  // No request reaches these two.
  const [mcp, chat] = [new McpEndpoint(runtime), new ChatDoor(runtime)];
  const elsewhere = new SkillError('NOT_FOUND', `This is a worker, which answers only ${PATHS.join(', ')}.`);
  server.on('request', (request, response) => {
    const cancellation = connections.track(request.socket, response);
    if (PATHS.includes(request.url?.split('?')[0] ?? ''))
      void dispatch({ runtime, mcp, chat, request, response, cancellation }, site);
    else send(response, failed({ ok: false, error: elsewhere.toJSON() }));
  });
  server.on('error', (error) => runtime.log({ level: 'error', message: `HTTP: ${error.message}` }));
  return {
    url: site.url,
    async close() {
      await Promise.all([connections.close(CLOSE_MS), mcp.close(), chat.close()]);
    },
  };
}
