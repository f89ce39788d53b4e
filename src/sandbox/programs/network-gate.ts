import { Socket } from 'node:net';
import { hostname } from 'node:os';
import { canonicalHost, formatHost } from '../../config/host-pattern.js';
import { isLocalhost, LOCALHOST_ADDRESSES } from '../../egress/allowlist.js';
import { codeOf, denied, NetworkError } from '../../egress/network-error.js';
import { chooseProxy } from '../../egress/proxy-choice.js';
import type { Resolver, Target } from '../../egress/resolver.js';
import { RCODE, readQuery, serveDnsStream } from './dns.js';
import { dialFor, type Interceptor, pipeBoth } from './interceptor.js';
import type { Endpoint, Route } from './messages.js';
import { DNS_PORT } from './socket-constants.js';

const MAX_RELAYS = 256;
const MAX_STAND_INS = 4096;

export interface NetworkOptions {
  /** One for each sandbox, since it remembers the addresses that it has told. */
  resolver: Resolver;
  /** For connecting, where the host or a blocking call waits. */
  timeoutMs: number;
  /** Whether a call is running. Without one, nothing is looked up or connected. */
  isLive(): boolean;
  /** A program sees only an errno. The code is `NETWORK_DENIED` for a refusal, or else why a relay failed. */
  onFailure(target: string, error: NetworkError): void;
  /** A connection was allowed. `byFirst`: the tree's first process makes it. */
  onConnect?: ((byFirst: boolean) => void) | undefined;
  interceptor?: Interceptor | undefined;
}

/** Decides one sandbox's lookups and connections, and serves those that end at the host. */
export class NetworkGate {
  readonly #options: NetworkOptions;
  /** Names by the made-up addresses that stand for them, where a connection must be told by its exact name. */
  readonly #standIns = new Map<string, string>();
  readonly #relays = new Set<Socket>();
  #standInCount = 0;

  constructor(options: NetworkOptions) {
    this.#options = options;
  }

  route(to: Endpoint, byFirst: boolean): Route {
    try {
      if (to.port !== DNS_PORT) {
        const { direct } = this.#decide(to);
        this.#options.onConnect?.(byFirst);
        if (direct) return 'direct';
      }
      return this.#relays.size < MAX_RELAYS ? 'relay' : 'EMFILE';
    } catch (error) {
      this.#report(formatHost(this.#nameOf(to.address), to.port), error);
      return codeOf(error) === 'NETWORK_DENIED' ? 'EACCES' : 'ENETUNREACH';
    }
  }

  /** Takes over the host's end of a connection that was routed to it. */
  async relay(to: Endpoint, descriptor: number): Promise<void> {
    const socket = new Socket({ fd: descriptor, allowHalfOpen: true }).setNoDelay().unref();
    const closed = new AbortController();
    this.#relays.add(socket);
    socket
      .on('error', () => {})
      .once('close', () => {
        this.#relays.delete(socket);
        closed.abort();
      });
    try {
      // Many connections may have been routed before the first arrived.
      if (this.#relays.size > MAX_RELAYS)
        throw new NetworkError('EMFILE', `The host relays ${MAX_RELAYS} connections for a skill's process.`);
      if (to.port === DNS_PORT) return await serveDnsStream(socket, (query) => this.answer(query));
      const target = { host: this.#decide(to).target.host, port: to.port };
      const { interceptor } = this.#options;
      if (interceptor?.claims(target.host)) await interceptor.serve(socket, target, closed.signal);
      else pipeBoth(socket, await dialFor(this.#options, target, closed.signal));
    } catch (error) {
      if (socket.destroyed) return;
      this.#report(formatHost(this.#nameOf(to.address), to.port), error);
      socket.resetAndDestroy();
    }
  }

  /** Answers a DNS query. Nothing of it leaves the machine but a listed name. */
  async answer(message: Buffer): Promise<Buffer | undefined> {
    const query = readQuery(message);
    if (!query) return undefined;
    if (!query.wantsAddress) return query.answer(RCODE.OK);
    const name = canonicalHost(query.name);
    if (name === undefined) return query.answer(RCODE.NO_SUCH_NAME);
    try {
      return query.answer(RCODE.OK, await this.#lookup(name));
    } catch (error) {
      const code = codeOf(error);
      // The C library tries each failed name again within the machine's own domain.
      if (!isSearchRetry(name)) this.#report(name, error);
      return query.answer(code === 'NETWORK_DENIED' || code === 'ENOTFOUND' ? RCODE.NO_SUCH_NAME : RCODE.FAILURE);
    }
  }

  close(): void {
    for (const socket of this.#relays) socket.destroy();
  }

  #decide({ address, port }: Endpoint): { target: Target; direct: boolean } {
    const { resolver, interceptor } = this.#options;
    const name = this.#nameOf(address);
    this.#assertLive(formatHost(name, port));
    if (this.#standIns.has(address)) return { target: resolver.target(name, port), direct: false };
    let target: Target;
    try {
      target = resolver.admit(address, port);
    } catch (error) {
      // The line to add should hold the name that was looked up, and not its address.
      resolver.target(name, port);
      throw error;
    }
    const proxied = chooseProxy(process.env, { host: target.host, port, addresses: [address] });
    return { target, direct: !proxied && !interceptor?.claims(target.host) };
  }

  async #lookup(name: string): Promise<readonly string[]> {
    const { resolver, interceptor } = this.#options;
    const claimed = interceptor?.claims(name) && resolver.lists(name);
    // The tree's own servers go by these names, listed or not.
    const local = isLocalhost(name) || name === hostname().toLowerCase();
    if (local && !resolver.lists(name)) return LOCALHOST_ADDRESSES;
    if (!local) this.#assertLive(name);
    if (claimed) return [this.#standInFor(name)];
    try {
      return await resolver.lookup(name);
    } catch (error) {
      // Behind a proxy, outside names often do not resolve. `dial` decides once the port is known.
      const proxied = [443, 80].some((port) => chooseProxy(process.env, { host: name, port, addresses: [] }));
      if (error instanceof NetworkError || !proxied) throw error;
      return [this.#standInFor(name)];
    }
  }

  /** From 240.0.0.0/8, which is reserved, so that no real address is ever mistaken for one. */
  #standInFor(name: string): string {
    for (const [address, known] of this.#standIns) if (known === name) return address;
    const count = ++this.#standInCount;
    const address = `240.${(count >> 16) & 255}.${(count >> 8) & 255}.${count & 255}`;
    this.#standIns.set(address, name);
    if (this.#standIns.size > MAX_STAND_INS) this.#standIns.delete(this.#standIns.keys().next().value as string);
    return address;
  }

  #nameOf(address: string): string {
    return this.#standIns.get(address) ?? this.#options.resolver.nameOf(address) ?? address;
  }

  #assertLive(target: string): void {
    if (!this.#options.isLive()) throw denied(target, 'no call is running. Await network work before returning.');
  }

  #report(target: string, error: unknown): void {
    if (error instanceof NetworkError) this.#options.onFailure(target, error);
  }
}

function isSearchRetry(name: string): boolean {
  const domain = /\..+/.exec(hostname().toLowerCase())?.[0];
  return domain !== undefined && name.endsWith(domain) && name.slice(0, -domain.length).includes('.');
}
