import { lookup } from 'node:dns/promises';
import { isIP } from 'node:net';
import { canonicalHost, formatHost } from '../config/host-pattern.js';
import { addressKind } from './address-kind.js';
import { Allowlist, isLocalhost, LOCALHOST_ADDRESSES } from './allowlist.js';
import { denied, NetworkError } from './network-error.js';

const MAX_PENDING_NAMES = 32;
const MAX_REMEMBERED_NAMES = 256;
const MAX_REMEMBERED_ADDRESSES = 128;

/** A host that the allowlist names. */
export interface Target {
  host: string;
  port: number | undefined;
  exact: boolean;
}

/** Turns what a guest asks for into addresses that it may reach. Only listed names are ever looked up. */
export class Resolver {
  readonly #allowlist: Allowlist;
  readonly #find: (host: string) => Promise<string[]>;
  readonly #pending = new Map<string, Promise<string[]>>();
  /** Some clients look a name up and then connect to the address, which then stands for the name. */
  readonly #told = new Map<string, string[]>();

  /** `find` gives a name's addresses. */
  constructor(allowedHosts: readonly string[], find: (host: string) => Promise<string[]> = askSystem) {
    this.#allowlist = new Allowlist(allowedHosts);
    this.#find = find;
  }

  /** Throws `NETWORK_DENIED` for a host that is not listed. */
  target(text: string, port: number | undefined): Target {
    const asked = canonicalHost(text);
    if (asked === undefined) throw denied('that host', 'it is not a valid name or address.');
    const names = isIP(asked) ? [...this.#told].filter(([, told]) => told.includes(asked)).map(([name]) => name) : [];
    for (const host of [asked, ...names]) {
      const listing = this.#allowlist.listing(host, port);
      if (listing) return { host, port, exact: listing === 'exact' };
    }
    throw denied(formatHost(asked, port), 'it is not listed. If it should be, add it to network_policy.allowed_hosts.');
  }

  /** Whether a canonical name is listed, for any port. */
  lists(host: string): boolean {
    return this.#allowlist.listing(host, undefined) !== undefined;
  }

  /** For a connection to this very address, which must be listed or have been looked up. Throws as `target` does. */
  admit(address: string, port: number): Target {
    const target = this.target(address, port);
    if (this.#allowlist.admits(target.host, address, port)) return target;
    throw denied(formatHost(target.host, port), `it leads to ${address}. List that address too in allowed_hosts.`);
  }

  /** The name that a looked-up address stands for, if any. */
  nameOf(address: string): string | undefined {
    return [...this.#told].findLast(([, told]) => told.includes(address))?.[0];
  }

  /** Never empty. */
  async addresses({ host, port }: Target): Promise<string[]> {
    const found = await this.#resolve(host);
    const admitted = found.filter((address) => this.#allowlist.admits(host, address, port));
    if (admitted.length > 0) return admitted;
    throw denied(
      formatHost(host, port),
      found.some((address) => addressKind(address) === 'private')
        ? 'it leads to a private address, which a wildcard does not allow. List its exact name in allowed_hosts.'
        : 'it leads to a loopback, link-local or reserved address. List that address too in allowed_hosts.',
    );
  }

  async lookup(text: string): Promise<string[]> {
    const target = this.target(text, undefined);
    const addresses = await this.addresses(target);
    // A name may give other addresses each time, while a client still holds the earlier ones.
    const told = [...new Set([...addresses, ...(this.#told.get(target.host) ?? [])])];
    this.#told.delete(target.host);
    this.#told.set(target.host, told.slice(0, Math.max(addresses.length, MAX_REMEMBERED_ADDRESSES)));
    if (this.#told.size > MAX_REMEMBERED_NAMES) this.#told.delete(this.#told.keys().next().value as string);
    return addresses;
  }

  async #resolve(host: string): Promise<string[]> {
    if (isIP(host)) return [host];
    if (isLocalhost(host)) return LOCALHOST_ADDRESSES;
    let pending = this.#pending.get(host);
    if (pending) return pending;
    // A lookup cannot be cancelled, and waits for a thread that the whole host shares.
    if (this.#pending.size >= MAX_PENDING_NAMES) {
      throw new NetworkError('EAI_AGAIN', `A skill's process may look up ${MAX_PENDING_NAMES} names at once.`);
    }
    pending = this.#find(host).finally(() => this.#pending.delete(host));
    this.#pending.set(host, pending);
    return pending;
  }
}

async function askSystem(host: string): Promise<string[]> {
  return (await lookup(host, { all: true })).flatMap(({ address }) => canonicalHost(address) ?? []);
}
