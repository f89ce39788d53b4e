import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { formatHost } from '../../../config/host-pattern.js';
import { dial } from '../../../egress/dial.js';
import { codeOf, denied, NetworkError } from '../../../egress/network-error.js';
import type { NetworkOptions } from '../network-gate.js';

const MAX_HEAD_BYTES = 64 * 1024;
const MAX_CONNECTIONS = 1024;
const HEAD_TIMEOUT_MS = 30_000;
const END_OF_HEAD = '\r\n\r\n';
const PROXY_VARIABLES = ['http_proxy', 'https_proxy', 'HTTP_PROXY', 'HTTPS_PROXY'];

interface Client {
  network: NetworkOptions;
  sockets: Set<Socket>;
}

/** An HTTP proxy on loopback, for systems whose kernel cannot hand `connect` to the host. A password tells the trees apart. */
export class TreeProxy {
  readonly #clients = new Map<string, Client>();
  readonly #server = createServer({ allowHalfOpen: true }, (socket) => this.#accept(socket)).unref();

  async listen(): Promise<void> {
    this.#server.maxConnections = MAX_CONNECTIONS;
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
  }

  get port(): number {
    return (this.#server.address() as AddressInfo).port;
  }

  /** Gives one tree's variables, and the function that ends its connections. */
  admit(network: NetworkOptions): { env: Record<string, string>; revoke(): void } {
    const login = `skill:${randomUUID()}`;
    const client = { network, sockets: new Set<Socket>() };
    const credentials = btoa(login);
    this.#clients.set(credentials, client);
    const url = `http://${login}@127.0.0.1:${this.port}`;
    return {
      env: { ...Object.fromEntries(PROXY_VARIABLES.map((name) => [name, url])), NODE_USE_ENV_PROXY: '1' },
      revoke: () => {
        this.#clients.delete(credentials);
        for (const socket of client.sockets) socket.destroy();
      },
    };
  }

  close(): void {
    this.#server.close();
  }

  #accept(socket: Socket): void {
    let received = '';
    const read = (chunk: Buffer): void => {
      received += chunk.toString('latin1');
      const end = received.indexOf(END_OF_HEAD);
      if (received.length > MAX_HEAD_BYTES && end < 0) socket.destroy();
      if (end < 0) return;
      socket.off('data', read).pause().setTimeout(0);
      socket.unshift(Buffer.from(received.slice(end + END_OF_HEAD.length), 'latin1'));
      this.#route(socket, received.slice(0, end));
    };
    socket
      .unref()
      .on('data', read)
      .on('error', () => {});
    socket.setTimeout(HEAD_TIMEOUT_MS, () => socket.destroy());
  }

  #route(socket: Socket, head: string): void {
    const client = this.#clients.get(/^proxy-authorization: *basic +(\S+)/im.exec(head)?.[1] ?? '');
    if (!client) return refuse(socket, '407 Proxy Authentication Required\r\nProxy-Authenticate: Basic realm="skill"');
    const [requestLine = '', ...headers] = head.split('\r\n');
    const [method, address = '', version] = requestLine.split(' ');
    const tunnels = method === 'CONNECT';
    const text = tunnels ? `http://${address}` : address;
    const url = text.startsWith('http://') && URL.parse(text);
    if (!url) return refuse(socket, '400 Bad Request');
    if (!tunnels) {
      // One request a connection, since the next could be for another host.
      const kept = headers.filter((line) => !/^(proxy-[\w-]+|connection):/i.test(line));
      const lines = [`${method} ${url.pathname}${url.search} ${version}`, ...kept, 'Connection: close'];
      socket.unshift(Buffer.from(lines.join('\r\n') + END_OF_HEAD, 'latin1'));
    }
    client.sockets.add(socket);
    socket.once('close', () => client.sockets.delete(socket));
    void relay(socket, url.hostname.replace(/^\[|\]$/g, ''), Number(url.port || 80), tunnels, client.network);
  }
}

async function relay(
  socket: Socket,
  asked: string,
  port: number,
  tunnels: boolean,
  network: NetworkOptions,
): Promise<void> {
  const { resolver, interceptor } = network;
  const name = formatHost(asked, port);
  const confirm = (): void => {
    if (tunnels) socket.write(`HTTP/1.1 200 OK${END_OF_HEAD}`);
  };
  const closed = new AbortController();
  socket.once('close', () => closed.abort());
  try {
    if (!network.isLive()) throw denied(name, 'no call is running. Await network work before returning.');
    const { host } = resolver.target(asked, port);
    network.onConnect?.(false);
    if (interceptor?.claims(host)) {
      confirm();
      return await interceptor.serve(socket, { host, port }, closed.signal).catch(() => void socket.destroy());
    }
    const dialing = new AbortController();
    const timer = setTimeout(() => dialing.abort(), network.timeoutMs).unref();
    const { socket: far } = await dial(resolver, host, port, dialing.signal).finally(() => clearTimeout(timer));
    if (socket.destroyed) return void far.destroy();
    confirm();
    far.unref().on('error', () => socket.destroy());
    socket.once('close', () => far.destroy());
    socket.pipe(far).pipe(socket);
  } catch (error) {
    if (error instanceof NetworkError) network.onFailure(name, error);
    refuse(socket, codeOf(error) === 'NETWORK_DENIED' ? '403 Forbidden' : '502 Bad Gateway');
  }
}

function refuse(socket: Socket, status: string): void {
  socket.resume().end(`HTTP/1.1 ${status}\r\nContent-Length: 0\r\nConnection: close${END_OF_HEAD}`);
}
