import { ints, syscall } from '../../launcher/kernel.js';
import { close, setStatusFlags, socketPair } from '../descriptors.js';
import type { Endpoint } from '../messages.js';
import { encodeEndpoint } from '../socket-address.js';
import { DNS_PORT, SOCK } from '../socket-constants.js';
import { DNS_DESCRIPTORS } from '../socket-rules.js';
import type { Handlers, Host } from './handlers.js';
import { nameOf } from './held-sockets.js';
import { POLL, type Poller } from './poller.js';
import { readEndpoint } from './socket-io.js';
import { errno, type StoppedCall } from './stopped-call.js';

const MAX_SOCKETS = 256;
const MAX_QUERY_BYTES = 1024;

interface DnsSocket {
  /** The supervisor's end. */
  descriptor: number;
  family: number;
  /** The name server that the program believes it is asking. */
  server: Endpoint;
}

/**
 * A real UDP socket can send anywhere, so a program gets one end of a Unix pair in its place. That keeps messages
 * apart as UDP does, ignores any address, and leads to the host's own name server.
 */
export class DnsSockets {
  readonly #poller: Poller;
  readonly #host: Host;
  readonly #sockets = new Map<string | undefined, DnsSocket>();

  constructor(poller: Poller, host: Host) {
    this.#poller = poller;
    this.#host = host;
  }

  /** Answers a call of `socket`. */
  create(call: StoppedCall, family: number, type: number): void {
    let at = DNS_DESCRIPTORS.first;
    while (call.describe(at) !== undefined) at++;
    if (at >= DNS_DESCRIPTORS.first + DNS_DESCRIPTORS.count || this.#sockets.size >= MAX_SOCKETS) throw errno('EMFILE');
    const [descriptor, theirs] = socketPair(SOCK.SEQPACKET | (type & SOCK.NONBLOCK));
    try {
      const name = nameOf(theirs);
      setStatusFlags(descriptor, SOCK.NONBLOCK);
      this.#sockets.set(name, { descriptor, family, server: { address: '127.0.0.1', port: DNS_PORT } });
      this.#poller.watch(descriptor, POLL.IN, () => this.#serve(name));
      call.install(theirs, { at, closeOnExec: (type & SOCK.CLOEXEC) !== 0 });
    } finally {
      close(theirs);
    }
    call.succeed(at);
  }

  has(name: string): boolean {
    return this.#sockets.has(name);
  }

  /** Notes where a call of `connect` or `sendto` means to send. */
  aim(name: string | undefined, call: StoppedCall, index: number): void {
    const socket = this.#sockets.get(name);
    if (!socket) return;
    const server = readEndpoint(call, index);
    if (server.port !== DNS_PORT) throw errno('ENETUNREACH');
    socket.server = server;
  }

  /** These are harmless on any socket that a sandbox can hold, so the kernel may run them. */
  handlers(): Handlers {
    const find = (call: StoppedCall): DnsSocket | undefined => this.#sockets.get(call.describe(call.int(0)));
    // Resolvers check who answered. The kernel leaves the address as it finds it, since the pair has none.
    const receive = (call: StoppedCall, locate: () => [address: bigint, room: number]): void => {
      const socket = find(call);
      const [address, room] = socket ? locate() : [0n, 0];
      if (socket && address) call.write(address, encodeEndpoint(socket.server, socket.family).subarray(0, room));
      call.proceed();
    };
    const tell = (call: StoppedCall, choose: (socket: DnsSocket) => Endpoint): void => {
      const socket = find(call);
      if (!socket) return call.proceed();
      const address = encodeEndpoint(choose(socket), socket.family);
      call.write(call.long(1), address.subarray(0, readLength(call, 2)));
      call.write(call.long(2), ints(address.length));
      call.succeed();
    };
    return {
      sendto: (call) => {
        this.aim(call.describe(call.int(0)), call, 4);
        call.proceed();
      },
      recvfrom: (call) => receive(call, () => [call.long(4), call.long(4) ? readLength(call, 5) : 0]),
      recvmsg: (call) =>
        receive(call, () => {
          const header = call.read(call.long(1), 12);
          return [header.readBigInt64LE(0), header.readUInt32LE(8)];
        }),
      getsockname: (call) => tell(call, () => ({ address: '127.0.0.1', port: 0 })),
      getpeername: (call) => tell(call, ({ server }) => server),
    };
  }

  close(): void {
    for (const name of this.#sockets.keys()) this.#remove(name);
  }

  #serve(name: string): void {
    const socket = this.#sockets.get(name) as DnsSocket;
    const query = Buffer.alloc(MAX_QUERY_BYTES);
    const length = unlessBroken(() => syscall('read', socket.descriptor, query, query.length));
    if (length === 0) return this.#remove(name);
    this.#host.askDns(query.subarray(0, length), (reply) => {
      if (!reply || this.#sockets.get(name) !== socket) return;
      // As with UDP, an answer for which there is no room is lost.
      unlessBroken(() => syscall('write', socket.descriptor, Buffer.from(reply), reply.length));
    });
  }

  #remove(name: string | undefined): void {
    const { descriptor } = this.#sockets.get(name) as DnsSocket;
    this.#sockets.delete(name);
    this.#poller.forget(descriptor);
    close(descriptor);
  }
}

function readLength(call: StoppedCall, index: number): number {
  return call.read(call.long(index), 4).readUInt32LE(0);
}

function unlessBroken(transfer: () => number): number {
  try {
    return transfer();
  } catch {
    return 0;
  }
}
