import dns, { type LookupAddress, type LookupOptions } from 'node:dns';
import { isIP } from 'node:net';
import type { HostNetworkMessages } from '../../core/network-messages.js';
import { type HostLink, MAX_HOST_LENGTH, toError } from './host-link.js';

type Resolved = HostNetworkMessages['net.resolved'];
type Callback = (error: unknown, ...values: unknown[]) => void;
type Query = (name: string, options?: unknown) => Promise<unknown>;
type Find = (name: string, family: unknown) => Promise<[LookupAddress, ...LookupAddress[]]>;

/** Has the host answer `dns` queries for addresses. Returns the receiver of its answers. */
export function forwardLookups(host: HostLink): (answer: Resolved) => void {
  const waiting = new Map<number, (answer: Resolved) => void>();
  const ask = (name: string): Promise<Resolved> =>
    new Promise((resolve) => {
      const id = host.nextId();
      waiting.set(id, resolve);
      host.notify('net.lookup', { id, host: name.slice(0, MAX_HOST_LENGTH), call: host.currentCall() });
    });

  const find: Find = async (hostname, family) => {
    if (isIP(hostname)) return [{ address: hostname, family: isIP(hostname) }];
    const answer = await ask(String(hostname));
    const facts = { hostname, syscall: 'getaddrinfo' };
    if ('error' in answer) throw toError(answer.error, facts);
    const wanted = Number(String(family).replace('IPv', ''));
    const [first, ...rest] = answer.addresses
      .map((address) => ({ address, family: isIP(address) }))
      .filter((found) => !wanted || found.family === wanted);
    if (!first) throw toError({ code: 'ENOTFOUND', message: `getaddrinfo ENOTFOUND ${hostname}` }, facts);
    return [first, ...rest];
  };
  replaceLookup(find);
  replaceQueries(find);

  return (answer) => {
    waiting.get(answer.id)?.(answer);
    waiting.delete(answer.id);
  };
}

function replaceLookup(find: Find): void {
  const lookup: Query = async (name, given) => {
    const options = (typeof given === 'object' ? (given ?? {}) : { family: given }) as LookupOptions;
    const found = await find(name, options.family);
    return options.all ? found : found[0];
  };
  const spread = (found: unknown): unknown[] => (Array.isArray(found) ? [found] : Object.values(found as object));
  Object.assign(dns.promises, { lookup });
  Object.assign(dns, {
    lookup: Object.assign(withCallback(lookup, spread), { [Symbol.for('nodejs.util.promisify.custom')]: lookup }),
  });
}

/** `resolve`, `resolveMx` and the like, on the module and on resolvers. */
function replaceQueries(find: Find): void {
  const resolve = async (name: string, type: unknown = 'A', options?: unknown): Promise<unknown> => {
    if (type !== 'A' && type !== 'AAAA') {
      const message = `A skill can look up only addresses, not the ${String(type)} records of ${name}.`;
      throw toError({ code: 'ENOTIMP', message }, { hostname: name });
    }
    const found = await find(name, type === 'A' ? 4 : 6);
    return found.map(({ address }) =>
      (options as { ttl?: boolean } | undefined)?.ttl ? { address, ttl: 0 } : address,
    );
  };
  const types: Record<string, string> = { resolve4: 'A', resolve6: 'AAAA', reverse: 'PTR' };
  for (const method of Object.keys(dns).filter((key) => /^(resolve|reverse)/.test(key))) {
    const type = types[method] ?? method.slice('resolve'.length).toUpperCase();
    const query: Query = type ? (name, options) => resolve(name, type, options) : resolve;
    for (const owner of [dns.promises, dns.promises.Resolver.prototype]) Object.assign(owner, { [method]: query });
    for (const owner of [dns, dns.Resolver.prototype]) Object.assign(owner, { [method]: withCallback(query) });
  }
}

function withCallback(query: Query, spread = (value: unknown): unknown[] => [value]): (name: string) => void {
  return (name: string, ...rest: unknown[]): void => {
    const callback = rest.pop() as Callback;
    // Outside the promise, so that a callback that throws is an uncaught exception as usual.
    query(name, rest[0]).then(
      (value) => process.nextTick(callback, null, ...spread(value)),
      (error: unknown) => process.nextTick(callback, error),
    );
  };
}
