import { canonicalHost, formatHost } from '../config/host-pattern.js';
import { isObject } from '../core/json.js';
import type { HostNetworkMessages, Notify } from '../core/network-messages.js';
import type { Seal } from '../core/seal.js';
import { Connection, type RequestEvent } from './connection.js';
import { readGuestMessage } from './guest-message.js';
import type { Handover } from './handover.js';
import type { MockNetwork } from './mock-network.js';
import { codeOf, denied, describeFailure, NetworkError } from './network-error.js';
import type { Resolver } from './resolver.js';
import { SendBuffer } from './send-buffer.js';
import { streamPair } from './stream-pair.js';

const MAX_CONNECTIONS = 256;
const MAX_LOOKUPS = 256;

export interface TunnelOptions {
  allowedHosts: readonly string[];
  /** For connecting, and for silence on a connection that a call is using. */
  timeoutMs: number;
  mockNetwork?: MockNetwork | undefined;
  seal?: Seal | undefined;
  /** Where the guest can take sockets. The tunnel then carries only mocked, proxied and sealed connections. */
  openHandover?: (() => Promise<Handover>) | undefined;
  notify(method: string, params: unknown): void;
  /** For `undefined`: whether the process has any work in hand. */
  isLive(call: number | undefined): boolean;
  onRefused(host: string, call: number | undefined): void;
  onRequest?(event: RequestEvent, call: number | undefined): void;
}

export interface Tunnel {
  /** Throws when the guest breaks the protocol; its process must then be ended. */
  receive(method: string, params: unknown): void;
  close(): void;
}

/** The host's end of one process's network. */
export function createTunnel(options: TunnelOptions): Tunnel {
  const connections = new Map<number, Connection>();
  const sendBuffer = new SendBuffer((method, params) => options.notify(method, params));
  let resolver: Promise<Resolver> | undefined;
  let handover: Promise<Handover> | undefined;
  let lookups = 0;
  let lastId = -1;
  let closed = false;

  const notify: Notify<HostNetworkMessages> = (method, params) => {
    if (closed) return;
    options.notify(method, params);
    sendBuffer.onSent(params);
  };

  /** Runs what a guest asked for if a call is live, and reports a refusal. */
  async function decide<Value>(
    target: string,
    call: number | undefined,
    act: (resolver: Resolver) => Promise<Value>,
  ): Promise<Value> {
    if (!options.isLive(call)) throw denied(target, 'no call is running. Await network work before returning.');
    resolver ??= import('./open-resolver.js').then(({ openResolver }) =>
      openResolver(options.allowedHosts, options.mockNetwork),
    );
    try {
      return await act(await resolver);
    } catch (error) {
      if (!closed && codeOf(error) === 'NETWORK_DENIED') options.onRefused(target, call);
      throw error;
    }
  }

  function connect(id: number, host: string, port: number, call: number | undefined): void {
    if (connections.size >= MAX_CONNECTIONS) {
      const message = `A skill's process may hold ${MAX_CONNECTIONS} connections. Close some, or open fewer at once.`;
      return notify('net.closed', { id, error: { code: 'EMFILE', message } });
    }
    const target = nameOf(host, port);
    const connection = new Connection({
      id,
      target,
      call,
      notify,
      timeoutMs: options.timeoutMs,
      isLive: (user) => options.isLive(user),
      onRequest: (event, user) => options.onRequest?.(event, user),
      onGone: () => connections.delete(id),
    });
    connections.set(id, connection);
    void connection.open((signal, onDialing) =>
      decide(target, call, async (names) => {
        const { mockNetwork, seal } = options;
        const listed = names.target(host, port).host;
        const [{ dial }, taker] = await Promise.all([import('./dial.js'), (handover ??= options.openHandover?.())]);
        onDialing();
        const dialed = mockNetwork
          ? { socket: await mockNetwork.connect(listed, port), address: undefined }
          : await dial(names, listed, port, signal);
        if (!seal?.claims(listed, port)) return { ...dialed, handover: 'direct' in dialed ? taker : undefined };
        const [socket, near] = streamPair();
        seal.relay(near, dialed.socket, { host: listed, port, caFile: mockNetwork?.caFile });
        return { socket, address: dialed.address };
      }),
    );
  }

  async function lookup(id: number, host: string, call: number | undefined): Promise<void> {
    const target = nameOf(host);
    try {
      if (++lookups > MAX_LOOKUPS) {
        throw new NetworkError('EAI_AGAIN', `A skill's process may wait for ${MAX_LOOKUPS} lookups at once.`);
      }
      notify('net.resolved', { id, addresses: await decide(target, call, (names) => names.lookup(host)) });
    } catch (error) {
      notify('net.resolved', { id, error: describeFailure(error, 'getaddrinfo', target) });
    } finally {
      lookups--;
    }
  }

  return {
    receive(method, params) {
      if (closed) return;
      if (method === 'net.pong' && isObject(params)) return sendBuffer.onPong(params.token);
      sendBuffer.assertBounded();
      const message = readGuestMessage(method, params);
      const { id } = message;
      // A pool often acts for a live call in the async context of one that has ended, so that names no call at all.
      const call = options.isLive(message.call) ? message.call : undefined;
      if (message.method === 'net.connect' || message.method === 'net.lookup') {
        if (id <= lastId) throw new Error(`${message.method} used an id again.`);
        lastId = id;
        if (message.method === 'net.connect') connect(id, message.host, message.port, call);
        else void lookup(id, message.host, call);
        return;
      }
      if (id > lastId) throw new Error(`${message.method} named a connection that was never opened.`);
      const connection = connections.get(id);
      if (message.method === 'net.data') connection?.write(message.data, call);
      else if (message.method === 'net.ack') connection?.acknowledge();
      else if (message.method === 'net.end') connection?.end();
      // A guest that was blocked tells of a request only after its connection has timed out.
      else if (message.method === 'net.sent' && !connection) options.onRequest?.('cut', call);
      else if (message.method === 'net.sent') connection?.noteSent(call);
      else if (message.method === 'net.heard') connection?.noteHeard();
      else if (message.method === 'net.ended') connection?.noteEnded(message.code);
      else connection?.leave();
    },
    close() {
      closed = true;
      for (const connection of connections.values()) connection.destroy();
    },
  };
}

/** Safe to show, whatever the guest sent. */
function nameOf(host: string, port?: number): string {
  return formatHost(canonicalHost(host) ?? host.slice(0, 100).replace(/[^\w.-]/g, '?'), port);
}
