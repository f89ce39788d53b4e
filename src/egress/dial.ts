import { connect, type Socket } from 'node:net';
import { formatHost } from '../config/host-pattern.js';
import { denied, NetworkError } from './network-error.js';
import { chooseProxy } from './proxy-choice.js';
import { connectByProxy, ProxyRefusal } from './proxy-connect.js';
import type { Resolver } from './resolver.js';

/** How long an address may take before the next is tried beside it (RFC 8305). */
const HEAD_START_MS = 250;
const MAX_ADDRESSES = 8;

export interface Dialed {
  socket: Socket;
  address: string | undefined;
  /** The socket leads straight to that address, and to no proxy. */
  direct?: true;
}

/** Checks the name, resolves it, checks the addresses, and connects to one of those very addresses. */
export async function dial(resolver: Resolver, asked: string, port: number, signal: AbortSignal): Promise<Dialed> {
  const target = resolver.target(asked, port);
  const { host, exact } = target;
  const name = formatHost(host, port);
  const addresses: string[] = await resolver.addresses(target).catch((error: unknown) => {
    // Behind a proxy, outside names often do not resolve.
    if (error instanceof NetworkError || !chooseProxy(process.env, { host, port, addresses: [] })) throw error;
    if (exact) return [];
    throw denied(name, 'only the proxy can resolve it, so its address cannot be checked. List its exact name.');
  });
  signal.throwIfAborted();
  const proxy = chooseProxy(process.env, { host, port, addresses });
  if (!proxy) {
    const dialed = await firstToConnect(addresses, signal, (address, stop) => connectDirectly(address, port, stop));
    return { ...dialed, direct: true };
  }

  if (addresses.length > 0) {
    try {
      // By address, so that the proxy cannot resolve the name to one that was not checked.
      return await firstToConnect(addresses, signal, (address, stop) =>
        connectByProxy(proxy, formatHost(address, port), name, stop),
      );
    } catch (error) {
      const filtersByName = error instanceof ProxyRefusal && error.status === 403;
      if (!filtersByName || !exact || addresses.includes(host)) throw error;
    }
  }
  return { socket: await connectByProxy(proxy, name, name, signal), address: undefined };
}

/** Rejects with the first failure, once every address has failed. */
function firstToConnect(
  addresses: readonly string[],
  signal: AbortSignal,
  open: (address: string, stop: AbortSignal) => Promise<Socket>,
): Promise<Dialed> {
  const waiting = alternateFamilies(addresses).slice(0, MAX_ADDRESSES);
  const running = new Set<AbortController>();
  const failures: unknown[] = [];
  let timer: NodeJS.Timeout | undefined;
  const stopAll = (): void => {
    waiting.length = 0;
    clearTimeout(timer);
    for (const attempt of running) attempt.abort();
  };
  signal.addEventListener('abort', stopAll, { once: true });
  return new Promise((resolve, reject) => {
    const tryNext = (): void => {
      clearTimeout(timer);
      const address = waiting.shift();
      if (address === undefined) return running.size === 0 ? reject(failures[0]) : undefined;
      const attempt = new AbortController();
      running.add(attempt);
      timer = setTimeout(tryNext, HEAD_START_MS).unref();
      open(address, attempt.signal).then(
        (socket) => {
          if (attempt.signal.aborted) return void socket.destroy();
          running.delete(attempt);
          stopAll();
          resolve({ socket, address });
        },
        (error: unknown) => {
          running.delete(attempt);
          failures.push(error);
          tryNext();
        },
      );
    };
    tryNext();
  });
}

function alternateFamilies(addresses: readonly string[]): string[] {
  const likeFirst = (address: string): boolean => address.includes(':') === addresses[0]?.includes(':');
  const others = addresses.filter((address) => !likeFirst(address));
  return [...addresses.filter(likeFirst).flatMap((address) => [address, ...others.splice(0, 1)]), ...others];
}

function connectDirectly(host: string, port: number, signal: AbortSignal): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const socket = connect({ host, port, signal, allowHalfOpen: true }, () => resolve(socket));
    socket.unref().on('error', reject);
  });
}
