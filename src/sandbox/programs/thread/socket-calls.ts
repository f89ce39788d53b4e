import { existsSync, readFileSync } from 'node:fs';
import { syscall } from '../../launcher/kernel.js';
import { close } from '../descriptors.js';
import type { Endpoint, Sandboxed } from '../messages.js';
import { AF, SOCK } from '../socket-constants.js';
import { Connector } from './connector.js';
import { DnsSockets } from './dns-sockets.js';
import type { Handlers, Host } from './handlers.js';
import { HeldSockets, replaceWithUnbound } from './held-sockets.js';
import { Loopback } from './loopback.js';
import type { OwnFolders } from './own-folders.js';
import type { Poller } from './poller.js';
import { isBlocking, readEndpoint } from './socket-io.js';
import { errno, hasCode, type StoppedCall } from './stopped-call.js';
import { UnixSockets } from './unix-sockets.js';

const PROTOCOL = { DEFAULT: 0, TCP: 6, UDP: 17 };
const TCP_SYN_SENT = '02';
const FULL_BACKLOG_RETRY_MS = 5;

/** Serves one sandbox's `socket`, `connect`, `bind` and `listen`, none of which it ever runs itself. */
export class SocketCalls {
  readonly #poller: Poller;
  readonly #host: Host;
  readonly #held: HeldSockets;
  readonly #dns: DnsSockets;
  readonly #unix: UnixSockets;
  readonly #connector: Connector;
  /** Only a tree may have servers. */
  readonly #loopback: Loopback | undefined;

  constructor({ pid, limits, connectTimeoutMs }: Sandboxed, own: OwnFolders, poller: Poller, host: Host) {
    this.#poller = poller;
    this.#host = host;
    this.#held = new HeldSockets(pid);
    this.#dns = new DnsSockets(poller, host);
    this.#unix = new UnixSockets(own);
    this.#connector = new Connector(poller, host, connectTimeoutMs);
    this.#loopback = limits && new Loopback();
  }

  handlers(): Handlers {
    return {
      ...this.#dns.handlers(),
      socket: (call) => this.#socket(call),
      connect: (call) => this.#connect(call),
      bind: (call) => this.#bind(call),
      listen: (call) => this.#listen(call),
    };
  }

  close(): void {
    for (const part of [this.#held, this.#dns, this.#connector]) part.close();
  }

  #socket(call: StoppedCall): void {
    const [family, type, protocol] = [call.int(0), call.int(1), call.int(2)];
    const is = (kind: number, usual: number): boolean =>
      (type & SOCK.TYPE_MASK) === kind && (protocol === PROTOCOL.DEFAULT || protocol === usual);
    if (family === AF.UNIX) {
      // A datagram socket can send to any other by name, with no `connect`.
      if (!is(SOCK.STREAM, AF.UNIX) && !is(SOCK.SEQPACKET, AF.UNIX)) throw errno('EACCES');
      this.#held.create(call, family, type);
    } else if (family !== AF.INET && family !== AF.INET6) throw errno('EAFNOSUPPORT');
    else if (is(SOCK.STREAM, PROTOCOL.TCP)) this.#held.create(call, family, type);
    else if (is(SOCK.DGRAM, PROTOCOL.UDP)) this.#dns.create(call, family, type);
    else throw errno('EPROTONOSUPPORT');
  }

  #connect(call: StoppedCall): void {
    const name = socketName(call);
    if (this.#dns.has(name)) {
      this.#dns.aim(name, call, 1);
      return call.succeed();
    }
    const socket = this.#held.find(name);
    if (!socket) throw errno(progressOf(name));
    if (socket.family === AF.UNIX) return this.#connectUnix(call, name);
    const to = readEndpoint(call, 1);
    const server = this.#loopback?.findServer(to);
    if (server) return this.#connectTcp(call, name, server, 'own');
    const asked = this.#host.askRoute(to, call.task, (route) =>
      call.attempt(() =>
        route === 'direct' || route === 'relay' ? this.#connectTcp(call, name, to, route) : call.fail(route),
      ),
    );
    if (!asked) throw errno('ENOBUFS');
  }

  /** A socket gets one attempt. The supervisor then lets go of it, so that it closes when the program closes it. */
  #connectTcp(call: StoppedCall, name: string, to: Endpoint, route: 'own' | 'direct' | 'relay'): void {
    call.assertWaiting();
    const socket = this.#held.find(name);
    if (!socket) throw errno('EALREADY');
    this.#held.take(name);
    try {
      if (socket.bound) replaceWithUnbound(call, socket);
      if (route === 'own') this.#loopback?.prepareClient(socket, to);
      this.#connector.connect(call, socket, to, route === 'own' ? 'direct' : route);
    } finally {
      close(socket.descriptor);
    }
  }

  #connectUnix(call: StoppedCall, name: string): void {
    const socket = this.#held.find(name);
    if (!socket) throw errno('EISCONN');
    try {
      this.#unix.connect(call, socket);
    } catch (error) {
      if (!hasCode(error, 'EAGAIN') || !isBlocking(socket.descriptor)) throw error;
      this.#poller.after(FULL_BACKLOG_RETRY_MS, () => call.attempt(() => this.#connectUnix(call, name)));
      return;
    }
    this.#held.release(name);
    call.succeed();
  }

  #bind(call: StoppedCall): void {
    const name = socketName(call);
    if (this.#dns.has(name)) return call.succeed();
    if (!this.#loopback) throw errno('EACCES');
    // A program finds a free port by binding a socket and closing it, and the supervisor's descriptor would keep the port.
    if (this.#held.anyBound) this.#held.prune();
    const socket = this.#held.find(name);
    if (!socket) throw errno('EINVAL');
    if (socket.family === AF.UNIX) this.#unix.bind(call, socket);
    else this.#loopback.bind(socket, readEndpoint(call, 1));
    call.succeed();
  }

  #listen(call: StoppedCall): void {
    const name = socketName(call);
    if (!this.#loopback) throw errno('EACCES');
    const socket = this.#held.find(name);
    // A second call would only change the backlog.
    if (!socket) return call.succeed();
    if (socket.family !== AF.UNIX) this.#loopback.listen(socket, call.int(1));
    else if (socket.bound) syscall('listen', socket.descriptor, call.int(1));
    else throw errno('EINVAL');
    this.#held.release(name);
    call.succeed();
  }
}

function socketName(call: StoppedCall): string {
  const name = call.describe(call.int(0));
  if (!name?.startsWith('socket:')) throw errno(name === undefined ? 'EBADF' : 'ENOTSOCK');
  call.assertWaiting();
  return name;
}

/** Some clients call `connect` again to learn how the first call went. A socket that failed is in neither table. */
function progressOf(name: string): 'EALREADY' | 'EISCONN' | 'ECONNREFUSED' {
  const inode = name.slice('socket:['.length, -1);
  for (const table of ['/proc/self/net/tcp', '/proc/self/net/tcp6'].filter((path) => existsSync(path))) {
    const rows = readFileSync(table, 'latin1')
      .split('\n')
      .filter((row) => row.includes(` ${inode} `));
    const fields = rows.map((row) => row.trim().split(/ +/)).find((row) => row[9] === inode);
    if (fields) return fields[3] === TCP_SYN_SENT ? 'EALREADY' : 'EISCONN';
  }
  return 'ECONNREFUSED';
}
