import { syncBuiltinESMExports } from 'node:module';
import type { ConnectionOptions } from 'node:tls';
import type { SealTrust } from '../../core/seal.js';

/** The host answers in the place of sealed hosts. So for those alone, its authority replaces whatever a client trusts. */
export function trustHost({ authority, hosts }: SealTrust): void {
  const tls = process.getBuiltinModule('node:tls');
  const connect = tls.connect as (...args: unknown[]) => unknown;
  const secureContext = tls.createSecureContext({ ca: authority });
  const isSealed = (name: string, port: number): boolean =>
    hosts.some(
      (sealed) =>
        (sealed.wildcard ? name.endsWith(`.${sealed.host}`) : name === sealed.host) &&
        (!port || port === (sealed.port ?? port)),
    );
  tls.connect = ((...args: unknown[]) => {
    const given = args.find((arg) => typeof arg === 'object' && arg !== null) as ConnectionOptions | undefined;
    const positional = args[0] !== given && { port: args[0], ...(typeof args[1] === 'string' && { host: args[1] }) };
    const options = { ...positional, ...given } as ConnectionOptions;
    const name = (options.servername || options.host || 'localhost').toLowerCase().replace(/\.$/, '');
    if (!isSealed(name, Number(options.port ?? options.socket?.['remotePort' as never]))) return connect(...args);
    return connect({ ...options, secureContext }, ...args.filter((arg) => typeof arg === 'function'));
  }) as typeof tls.connect;
  syncBuiltinESMExports();
}
