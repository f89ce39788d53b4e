import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { Agent, type ClientRequestArgs } from 'node:http';
import { connect, isIP, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { connect as connectTls, type SecureContextOptions } from 'node:tls';
import { canonicalHost, formatHost } from '../config/host-pattern.js';
import { NetworkError } from './network-error.js';
import { chooseProxy, proxyVariable } from './proxy-choice.js';
import { connectByProxy } from './proxy-connect.js';

interface Endpoint {
  host: string;
  port: number;
  secure: boolean;
}

export interface ConnectOptions {
  /** For the proxy's answer and the TLS handshake too. */
  connectMs?: number;
  tls?: SecureContextOptions;
}

/** Opens one of Skillyard's own connections, through the proxy if the environment names one for it. */
export async function connectTo(
  { host: written, port, secure }: Endpoint,
  { connectMs = 10_000, tls }: ConnectOptions = {},
): Promise<Socket> {
  const host = written.replace(/^\[|\]$/g, '');
  const name = formatHost(host, port);
  const stop = new AbortController();
  const timer = setTimeout(() => stop.abort(), connectMs);
  const { signal } = stop;
  try {
    const proxy = await Promise.race([proxyFor(host, port), once(signal, 'abort').then(() => undefined)]);
    signal.throwIfAborted();
    const socket = proxy ? await connectByProxy(proxy, name, name, signal) : connect({ host, port, signal });
    if (!proxy) await once(socket, 'connect');
    // Otherwise a connection that the server has closed would stay in the pool.
    socket.allowHalfOpen = false;
    socket.setNoDelay().setKeepAlive(true, 60_000);
    return secure ? await startTls(socket, host, signal, tls) : socket;
  } catch (error) {
    throw signal.aborted ? new NetworkError('ETIMEDOUT', `connecting to ${name} took over ${connectMs} ms`) : error;
  } finally {
    clearTimeout(timer);
  }
}

/** Resolves once the handshake is done and the certificate has been checked against `host`. */
export async function startTls(
  socket: Duplex,
  host: string,
  signal: AbortSignal,
  options?: SecureContextOptions,
): Promise<Socket> {
  try {
    const secured = connectTls({ ...options, socket, host, ...(!isIP(host) && { servername: host }) });
    await once(
      secured.on('error', () => {}),
      'secureConnect',
      { signal },
    );
    return secured;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

/** Gives the same connections to a library that makes its own requests with `node:http`, such as `ws`. */
export class OutboundAgent extends Agent {
  protocol = 'https:';
  defaultPort = 443;

  /** An agent serves one scheme at a time: that of `url` from now on. */
  forScheme(url: string): this {
    const secure = /^(https|wss):/i.test(url);
    this.protocol = secure ? 'https:' : 'http:';
    this.defaultPort = secure ? 443 : 80;
    return this;
  }

  override createConnection(
    { host, port }: ClientRequestArgs,
    done?: (error: Error | null, stream: Duplex) => void,
  ): undefined {
    connectTo({ host: host ?? '', port: Number(port), secure: this.protocol === 'https:' }).then(
      (socket) => done?.(null, socket),
      (error: Error) => done?.(error, undefined as never),
    );
  }
}

async function proxyFor(host: string, port: number): Promise<URL | undefined> {
  if (!proxyVariable(process.env, port)) return undefined;
  // The rules look at addresses too. Behind a proxy, outside names often do not resolve.
  const found = await lookup(host, { all: true }).catch(() => []);
  const addresses = found.map(({ address }) => canonicalHost(address) ?? address);
  return chooseProxy(process.env, { host: canonicalHost(host) ?? host, port, addresses });
}
