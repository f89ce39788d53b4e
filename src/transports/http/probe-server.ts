import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { asSkillError, messageOf, SkillError } from '../../core/errors.js';
import type { Runtime } from '../../runtime/runtime.js';
import { CONTENT_TYPE } from '../../telemetry/metrics/exposition.js';
import { failed, ok, send } from './reply.js';
import type { HttpServer, ListenOptions } from './server.js';
import { Site } from './site.js';

/** A worker's port: its health and its metrics, and no way to make a call. */
export async function startProbeServer(runtime: Runtime, { host, port }: ListenOptions): Promise<HttpServer> {
  const server = createServer((request, response) => {
    answer(runtime, request, response).catch((error: unknown) =>
      send(response, failed({ ok: false, error: asSkillError(error).toJSON() })),
    );
  });
  await once(server.listen(port, host), 'listening').catch((cause: unknown) => {
    const message = `Cannot listen on ${host}:${port}: ${messageOf(cause)}. Choose another --host or --port.`;
    throw new SkillError('INVALID_INPUT', message, { cause });
  });
  server.on('error', (error) => runtime.log({ level: 'error', message: `HTTP: ${error.message}` }));
  return {
    url: new Site(host, server.address() as AddressInfo).url,
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}

async function answer(
  runtime: Runtime,
  { url, headers, socket }: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const path = url?.split('?')[0];
  if (path === '/metrics') {
    const token = /^bearer +(.+)$/i.exec(headers.authorization ?? '')?.[1];
    const text = await runtime.metrics.scrape(await runtime.access.authenticate(token, 'http', socket.remoteAddress));
    response.writeHead(200, { 'content-type': CONTENT_TYPE, 'cache-control': 'no-store' }).end(text);
    return;
  }
  if (path !== '/healthz' && path !== '/readyz')
    throw new SkillError('NOT_FOUND', 'This is a worker, which answers only /healthz, /readyz and /metrics.');
  const obstacles = path === '/readyz' ? await runtime.obstacles() : [];
  if (obstacles.length === 0) return send(response, ok({ ok: true }));
  const message = `This worker can take no calls just now. ${obstacles.join(' ')}`;
  throw new SkillError('SKILL_UNAVAILABLE', message, { retryable: true, details: { obstacles } });
}
