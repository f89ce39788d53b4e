import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { isIP, type Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { codeOf, NetworkError } from './network-error.js';

export class ProxyRefusal extends NetworkError {
  readonly status: number | undefined;

  constructor(status: number | undefined, name: string) {
    const fix =
      status === 407 ? "Check the user and password in Skillyard's proxy URL." : 'NO_PROXY can exempt a host.';
    super('EPROXY', `The proxy answered ${status} when asked to connect to ${name}. ${fix}`);
    this.status = status;
  }
}

/** Asks a proxy for a tunnel to `authority`. Errors speak of `name`, and hold nothing of the proxy's URL. */
export async function connectByProxy(
  proxy: URL,
  authority: string,
  name: string,
  signal: AbortSignal,
): Promise<Socket> {
  const { request } = proxy.protocol === 'https:' ? await import('node:https') : await import('node:http');
  const host = proxy.hostname.replace(/^\[|\]$/g, '');
  const credentials = Buffer.from(unescape(`${proxy.username}:${proxy.password}`)).toString('base64');
  const asking = request({
    host,
    port: proxy.port,
    // Left alone, Node would check the proxy's certificate against the Host header.
    servername: isIP(host) ? '' : host,
    method: 'CONNECT',
    path: authority,
    headers: { host: authority, ...(proxy.username && { 'proxy-authorization': `Basic ${credentials}` }) },
    agent: false,
    signal,
  }).end();
  const [{ statusCode }, socket, head] = (await once(asking, 'connect').catch((error: unknown) => {
    throw new NetworkError('EPROXY', `The proxy for ${name} could not be reached (${codeOf(error)}).`);
  })) as [IncomingMessage, Socket, Buffer];
  if (statusCode === undefined || statusCode < 200 || statusCode > 299) {
    socket.destroy();
    throw new ProxyRefusal(statusCode, name);
  }
  socket.allowHalfOpen = true;
  if (head.length > 0) socket.unshift(head);
  return socket;
}
