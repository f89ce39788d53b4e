import { type HostPattern, matchesHost, parseHostPattern } from '../config/host-pattern.js';
import { addressKind } from './address-kind.js';

export const LOCALHOST_ADDRESSES = ['127.0.0.1', '::1'];
/** These stand for each other. */
export const LOCALHOST_NAMES = ['localhost', ...LOCALHOST_ADDRESSES];

export function isLocalhost(host: string): boolean {
  return host === 'localhost' || host.endsWith('.localhost');
}

/** What one skill may reach. Hosts are canonical, and no port means any. It does no I/O. */
export class Allowlist {
  readonly #patterns: HostPattern[];

  constructor(allowedHosts: readonly string[]) {
    this.#patterns = allowedHosts.map(parseHostPattern).filter((parsed) => 'host' in parsed);
  }

  /** How a name or address is listed, if it is. `localhost` and its addresses stand for each other. */
  listing(host: string, port: number | undefined): 'exact' | 'wildcard' | undefined {
    const matches = this.#patterns.filter((pattern) => matchesHost(pattern, host, port));
    const aliases =
      host === 'localhost' ? LOCALHOST_ADDRESSES : LOCALHOST_ADDRESSES.includes(host) ? ['localhost'] : [];
    if (matches.some(({ wildcard }) => !wildcard) || aliases.some((alias) => this.#has(alias, port))) return 'exact';
    return matches.length > 0 ? 'wildcard' : undefined;
  }

  /** Whether `host` may lead to `address`. */
  admits(host: string, address: string, port: number | undefined): boolean {
    const listing = this.listing(host, port);
    if (!listing) return false;
    if (this.listing(address, port)) return true;
    const kind = addressKind(address);
    if (kind === 'loopback') return isLocalhost(host) && this.#has(host, port);
    return kind === 'public' || (kind === 'private' && listing === 'exact');
  }

  #has(host: string, port: number | undefined): boolean {
    return this.#patterns.some((pattern) => !pattern.wildcard && matchesHost(pattern, host, port));
  }
}
