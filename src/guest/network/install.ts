import type { GuestNetworkMessages, HostNetworkMessages, Notify } from '../../core/network-messages.js';
import { forwardLookups } from './lookups.js';
import { promisifyGet } from './promisify-get.js';
import { tunnelSockets } from './sockets.js';
import { refuseUnsupported } from './unsupported.js';

export interface NetworkOptions {
  notify(method: string, params: unknown): void;
  notifySoon(method: string, params: unknown): void;
  currentCall(): number | undefined;
}

/** Sends this process's connections and lookups to the host. It loads neither `tls` nor `http`. */
export function installNetwork(options: NetworkOptions): { receive(method: string, params: unknown): void } {
  let lastId = 0;
  const host = {
    notify: ((method, params) => options.notify(method, params)) satisfies Notify<GuestNetworkMessages>,
    notifySoon: ((method, params) => options.notifySoon(method, params)) satisfies Notify<GuestNetworkMessages>,
    currentCall: () => options.currentCall(),
    nextId: () => ++lastId,
  };
  const onSocketMessage = tunnelSockets(host);
  const onResolved = forwardLookups(host);
  refuseUnsupported();
  promisifyGet();
  return {
    receive(method, params) {
      if (method === 'net.ping') host.notify('net.pong', params as HostNetworkMessages['net.ping']);
      else if (method === 'net.resolved') onResolved(params as HostNetworkMessages['net.resolved']);
      else onSocketMessage(method, params as { id: number });
    },
  };
}
