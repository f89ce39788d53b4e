import type { GuestNetworkMessages, NetworkFailure, Notify } from '../../core/network-messages.js';

/** How the guest's network speaks to the host. */
export interface HostLink {
  notify: Notify<GuestNetworkMessages>;
  /** For what the host needs to know only before the guest's next message. */
  notifySoon: Notify<GuestNetworkMessages>;
  currentCall(): number | undefined;
  nextId(): number;
}

/** The host ends a process that sends a longer name. No real one comes near. */
export const MAX_HOST_LENGTH = 1024;

export function toError({ code, message }: NetworkFailure, facts?: object): Error {
  return Object.assign(new Error(message), { code }, facts);
}
