import type { MockNetwork } from './mock-network.js';
import { NetworkError } from './network-error.js';
import { Resolver } from './resolver.js';

/** One for each process or tree, since it remembers the addresses that it has told. */
export function openResolver(allowedHosts: readonly string[], mockNetwork: MockNetwork | undefined): Resolver {
  if (!mockNetwork) return new Resolver(allowedHosts);
  // No name is looked up: each gets an address of its own from a range that is kept for documentation (RFC 5737).
  const names: string[] = [];
  return new Resolver(allowedHosts, async (host) => {
    if (!names.includes(host) && names.length < 254) names.push(host);
    if (!names.includes(host)) throw new NetworkError('EAI_AGAIN', 'A test may look up 254 names.');
    return [`203.0.113.${names.indexOf(host) + 1}`];
  });
}
