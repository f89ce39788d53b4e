import { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type { Seal } from '../../core/seal.js';
import { dial } from '../../egress/dial.js';
import type { MockNetwork } from '../../egress/mock-network.js';
import type { Resolver } from '../../egress/resolver.js';

/** Takes the place of the real connection to some of the allowed hosts. */
export interface Interceptor {
  claims(host: string): boolean;
  /** `socket` is the far end of the program's. `target` is allowed by name, and has been neither resolved nor dialled. */
  serve(socket: Socket, target: { host: string; port: number }, signal: AbortSignal): Promise<void>;
}

interface Dialing {
  resolver: Resolver;
  timeoutMs: number;
}

/** A mock network takes every connection, and a seal those to its hosts. */
export function interceptorFor(
  dialing: Dialing,
  mockNetwork: MockNetwork | undefined,
  seal: Seal | undefined,
): Interceptor | undefined {
  if (!mockNetwork && !seal) return undefined;
  return {
    claims: (host) => mockNetwork !== undefined || seal?.claims(host) === true,
    async serve(socket, target, closed) {
      const { host, port } = target;
      const far = await (mockNetwork ? mockNetwork.connect(host, port) : dialFor(dialing, target, closed));
      if (socket.destroyed || !seal?.claims(host, port)) pipeBoth(socket, far);
      else seal.relay(socket, far, { host, port, caFile: mockNetwork?.caFile });
    },
  };
}

/** Connects in a program's place, unless it has `closed` its socket first. */
export async function dialFor(
  { resolver, timeoutMs }: Dialing,
  { host, port }: { host: string; port: number },
  closed: AbortSignal,
): Promise<Socket> {
  const dialing = new AbortController();
  const abort = (): void => dialing.abort();
  closed.addEventListener('abort', abort);
  const timer = setTimeout(abort, timeoutMs).unref();
  const { socket } = await dial(resolver, host, port, dialing.signal).finally(() => {
    clearTimeout(timer);
    closed.removeEventListener('abort', abort);
  });
  return socket.setNoDelay().unref();
}

export function pipeBoth(socket: Socket, far: Duplex): void {
  if (socket.destroyed) return void far.destroy();
  far.on('error', () => socket.destroyed || socket.resetAndDestroy());
  // After a clean close, what the program sent last may still be on its way out.
  socket.once('close', () => (socket.readableEnded && far instanceof Socket ? far.destroySoon() : far.destroy()));
  socket.pipe(far).pipe(socket);
}
