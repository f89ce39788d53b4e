import { isIP } from 'node:net';
import { canonicalHost, splitPort } from '../config/host-pattern.js';
import { addressKind, inRange } from './address-kind.js';
import { NetworkError } from './network-error.js';

export interface Destination {
  host: string;
  port: number;
  /** Empty when the name did not resolve here. */
  addresses: readonly string[];
}

/** The proxy that the environment names for a destination. */
export function chooseProxy(env: NodeJS.ProcessEnv, destination: Destination): URL | undefined {
  const { port, addresses } = destination;
  const variable = proxyVariable(env, port);
  if (!variable) return undefined;
  // Through a proxy, these would mean the proxy's own machine and link.
  if (addresses.map(addressKind).some((kind) => kind === 'loopback' || kind === 'restricted')) return undefined;
  const exemptions = read(env, 'NO_PROXY').split(/[\s,]+/);
  if (exemptions.some((entry) => exempts(entry, destination))) return undefined;

  const written = read(env, variable);
  const text = written.includes('://') ? written : `http://${written}`;
  if (/^https?:/i.test(text) && URL.parse(text) !== null) return new URL(text);
  throw new NetworkError('EPROXY', `Skillyard's ${variable} must be an http:// or https:// URL.`);
}

/** The variable that is set and applies. The port decides, since a tunnel has no scheme. */
export function proxyVariable(env: NodeJS.ProcessEnv, port: number): string | undefined {
  if (port !== 80 && read(env, 'HTTPS_PROXY')) return 'HTTPS_PROXY';
  return port !== 443 && read(env, 'HTTP_PROXY') ? 'HTTP_PROXY' : undefined;
}

function read(env: NodeJS.ProcessEnv, name: string): string {
  return (env[name.toLowerCase()] || env[name] || '').trim();
}

function exempts(entry: string, { host, port, addresses }: Destination): boolean {
  if (entry === '*') return true;
  const [place = '', prefixLength] = entry.split('/');
  const written = splitPort(place);
  const exempt = canonicalHost(written.name.replace(/^\*?\./, ''));
  if (exempt === undefined || (written.port !== undefined && Number(written.port) !== port)) return false;
  if (!isIP(exempt)) return host === exempt || host.endsWith(`.${exempt}`);
  if (prefixLength === undefined) return addresses.includes(exempt);
  return /^\d+$/.test(prefixLength) && addresses.some((address) => inRange(address, `${exempt}/${prefixLength}`));
}
