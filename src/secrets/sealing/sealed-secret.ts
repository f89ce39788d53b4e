import { type HostPattern, matchesHost, parseHostPattern } from '../../config/host-pattern.js';
import { addressKind } from '../../egress/address-kind.js';
import { isLocalhost, LOCALHOST_NAMES } from '../../egress/allowlist.js';
import { isIP } from 'node:net';
import { placeholderFor } from './placeholder.js';

const HTTPS_PORT = 443;

/** One value, the hosts that may get it, and when they last did. */
export class SealedSecret {
  readonly name: string;
  readonly value: string;
  readonly placeholder: string;
  readonly patterns: HostPattern[];
  readonly summary: string;
  /** By `performance.now()`: when a request last carried it, and when one without it was last turned away. */
  sentAt = Number.NEGATIVE_INFINITY;
  missedAt = Number.NEGATIVE_INFINITY;

  constructor(key: Buffer, name: string, value: string, hosts: readonly string[]) {
    this.name = name;
    this.value = value;
    this.placeholder = placeholderFor(key, name, value);
    this.summary = `${name} is sealed to ${hosts.join(', ')}`;
    this.patterns = hosts
      .map(parseHostPattern)
      .filter((parsed) => 'host' in parsed)
      .flatMap((pattern) =>
        LOCALHOST_NAMES.includes(pattern.host) ? LOCALHOST_NAMES.map((host) => ({ ...pattern, host })) : pattern,
      );
  }

  isFor(host: string, port: number | undefined): boolean {
    return this.patterns.some((pattern) => matchesHost(pattern, host, port));
  }

  /** The code chooses the scheme, so plain HTTP may leave the machine only for a port that the operator named. */
  allowsPlain(host: string, port: number): boolean {
    if (isIP(host) ? addressKind(host) === 'loopback' : isLocalhost(host)) return true;
    return port !== HTTPS_PORT && this.patterns.some((each) => each.port === port && matchesHost(each, host, port));
  }

  noteRequest(carried: boolean, status: number): void {
    if (carried) this.sentAt = performance.now();
    else if (status === 401 || status === 403) this.missedAt = performance.now();
  }
}
