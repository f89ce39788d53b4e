import { randomBytes, randomInt } from 'node:crypto';
import { ints, syscall } from '../../launcher/kernel.js';
import { close } from '../descriptors.js';
import type { Endpoint } from '../messages.js';
import { encodeEndpoint } from '../socket-address.js';
import { AF, LEVEL, SOCK } from '../socket-constants.js';
import { allowIPv4, endpointOf, type HeldSocket, isIPv6Only, setOption } from './socket-io.js';
import { errno, hasCode } from './stopped-call.js';

const SO_REUSEADDR = 2;
const TCP_MD5SIG = 14;
/** Offsets in the kernel's `struct tcp_md5sig`, which begins with the peer's address. */
const SIGNATURE = { keyLength: 130, key: 136, bytes: 216 };

/**
 * A tree's own servers. Whatever local address they ask for, they get a loopback address of the tree's own, so two
 * trees can use one port. Both ends sign their packets with the tree's key (RFC 2385), and the kernel drops all others:
 * no other process gets in, and the tree never reaches a server of the machine that listens on every address.
 */
export class Loopback {
  /** The second stands for IPv6, since many servers bind one port in both families. */
  readonly #addresses = [randomAddress(), randomAddress()] as const;
  readonly #key = randomBytes(16);
  readonly #ports = new Set<number>();

  bind(socket: HeldSocket, { address, port }: Endpoint): void {
    if (!isLocal(address)) throw errno('EADDRNOTAVAIL');
    if (socket.bound) throw errno('EINVAL');
    const own = this.#addresses[address === '::1' || isIPv6Only(socket) ? 1 : 0];
    allowIPv4(socket);
    bindTo(socket.descriptor, socket.family, { address: own, port });
    socket.bound = true;
  }

  listen(socket: HeldSocket, backlog: number): void {
    // Left to itself, the kernel would bind it to every address of the machine.
    if (!socket.bound) this.bind(socket, { address: '127.0.0.1', port: 0 });
    this.#sign(socket, '127.0.0.1');
    syscall('listen', socket.descriptor, backlog);
    this.#ports.add(endpointOf(socket.descriptor, 'getsockname').port);
  }

  /** Where the server that a client means is listening. Undefined if it means none of the tree's. */
  findServer({ address, port }: Endpoint): Endpoint | undefined {
    if (!this.#addresses.includes(address) && !(isLocal(address) && this.#ports.has(port))) return undefined;
    const server = this.#addresses.map((own) => ({ address: own, port })).find(isListening);
    // A signed packet to a closed port would get no answer at all.
    if (!server) throw errno('ECONNREFUSED');
    return server;
  }

  prepareClient(socket: HeldSocket, server: Endpoint): void {
    allowIPv4(socket);
    this.#sign(socket, server.address);
  }

  #sign({ descriptor, family }: HeldSocket, peer: string): void {
    const option = Buffer.alloc(SIGNATURE.bytes);
    encodeEndpoint({ address: peer, port: 0 }, family).copy(option);
    option.writeUInt16LE(this.#key.length, SIGNATURE.keyLength);
    this.#key.copy(option, SIGNATURE.key);
    try {
      setOption(descriptor, LEVEL.TCP, TCP_MD5SIG, option);
    } catch {
      // On a kernel without signatures, a server would be open to the whole machine.
      throw errno('EACCES');
    }
  }
}

function randomAddress(): string {
  return `127.${randomInt(2, 255)}.${randomInt(256)}.${randomInt(1, 255)}`;
}

function isLocal(address: string): boolean {
  return address.startsWith('127.') || ['::1', '::', '0.0.0.0'].includes(address);
}

function bindTo(descriptor: number, family: number, endpoint: Endpoint): void {
  const address = encodeEndpoint(endpoint, family);
  syscall('bind', descriptor, address, address.length);
}

function isListening(endpoint: Endpoint): boolean {
  const probe = syscall('socket', AF.INET, SOCK.STREAM | SOCK.CLOEXEC, 0);
  try {
    setOption(probe, LEVEL.SOCKET, SO_REUSEADDR, ints(1));
    bindTo(probe, AF.INET, endpoint);
    return false;
  } catch (error) {
    if (hasCode(error, 'EADDRINUSE')) return true;
    throw error;
  } finally {
    close(probe);
  }
}
