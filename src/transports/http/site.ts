import type { IncomingHttpHeaders } from 'node:http';
import { isIP } from 'node:net';
import { hostname } from 'node:os';
import { canonicalHost, formatHost, matchesHost, parseHostPattern, splitPort } from '../../config/host-pattern.js';
import type { Settings } from '../../config/settings.js';
import { SkillError } from '../../core/errors.js';

type HttpSettings = Settings['http'];

const LOOPBACK_NAMES = ['localhost', '127.0.0.1', '::1'];

/** The names under which this server answers. It keeps web pages, and names rebound to our address, from reaching it. */
export class Site {
  readonly url: string;
  readonly #names: ReadonlySet<string>;
  readonly #authorities: ReadonlySet<string>;
  readonly #loopbackOnly: boolean;

  /** `host` is what the operator asked for, and `address` what it resolved to. */
  constructor(host: string, { address, port }: { address: string; port: number }) {
    this.url = `http://${formatHost(host, port)}`;
    this.#loopbackOnly = address === '::1' || address.startsWith('127.');
    const names = [...LOOPBACK_NAMES, host, address, ...(this.#loopbackOnly ? [] : [hostname()])];
    this.#names = new Set(names.map((name) => name.toLowerCase()));
    this.#authorities = new Set([...this.#names].map((name) => formatHost(name, port)));
  }

  /** Throws `FORBIDDEN`. Returns the origin where it is another site that the operator has allowed. */
  check({ host = '', origin }: IncomingHttpHeaders, settings: HttpSettings): string | undefined {
    if (!this.#authorities.has(host) && !this.#answersAs(host, settings)) {
      throw refusal(`This server does not answer as ${JSON.stringify(host)}`, 'allowed_hosts');
    }
    if (origin === undefined) return undefined;
    const lower = origin.toLowerCase();
    if (settings.allowed_origins.some((allowed) => allowed.toLowerCase().replace(/\/$/, '') === lower)) return origin;
    const authority = /^https?:\/\/(.+)$/.exec(lower)?.[1];
    // Another port of this machine is another program, and not trusted.
    if (authority && (authority === host.toLowerCase() || this.#authorities.has(authority))) return undefined;
    throw refusal(`Pages from ${JSON.stringify(origin)} may not use this server`, 'allowed_origins');
  }

  /** Our own names will do on any port, because tunnels and containers map one to another. */
  #answersAs(authority: string, { allowed_hosts }: HttpSettings): boolean {
    const { name: written, port = '80' } = splitPort(authority);
    const name = canonicalHost(written);
    if (name === undefined) return false;
    // Only a name can be rebound, and behind NAT we cannot know which addresses lead here.
    if (this.#names.has(name) || (!this.#loopbackOnly && isIP(name))) return true;
    return allowed_hosts.some((entry) => {
      const pattern = parseHostPattern(entry);
      return 'host' in pattern && matchesHost(pattern, name, Number(port));
    });
  }
}

function refusal(reason: string, setting: keyof HttpSettings): SkillError {
  return new SkillError('FORBIDDEN', `${reason}. To allow it, add that to http.${setting} in skillyard.yaml.`);
}
