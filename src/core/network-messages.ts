/**
 * The notifications that carry a guest's connections. The guest picks each `id`, counting up and never reusing one.
 * Messages cross, so each side ignores those for a connection that it has already closed.
 */

/** The most bytes in one `net.data`, before base64. */
export const CHUNK_BYTES = 65_536;
/** How many `net.data` may await their `net.ack`, for each connection and direction. */
export const WINDOW_CHUNKS = 8;

/** Where a guest receives the sockets that the host hands over, each with one byte. */
export const HANDOVER_DESCRIPTOR = 4;

export interface NetworkFailure {
  /** `NETWORK_DENIED`, or a system code such as `ECONNREFUSED`. */
  code: string;
  message: string;
}

export interface GuestNetworkMessages {
  /** Answered by `net.connected` or `net.closed`. */
  'net.connect': { id: number; host: string; port: number; call?: number | undefined };
  /** Only after `net.connected`. `data` is base64; `call` is the one that now waits on this connection. */
  'net.data': { id: number; data: string; call?: number | undefined };
  'net.ack': { id: number };
  /** No more data follows; the other direction stays open. */
  'net.end': { id: number };
  /** Data that was already sent is still delivered. */
  'net.close': { id: number };
  /** On a socket that was handed over: the guest has written to it, for this call. */
  'net.sent': { id: number; call?: number | undefined };
  /** The first data since `net.sent` has come. */
  'net.heard': { id: number };
  /** Its far side has ended, or it has failed with `code`. Answered by `net.end` or `net.closed`. */
  'net.ended': { id: number; code?: string };
  /** Answered by `net.resolved`. */
  'net.lookup': { id: number; host: string; call?: number | undefined };
  'net.pong': { token: string };
}

export interface HostNetworkMessages {
  /** Has no address when only a proxy knows it. `direct`: its socket was handed over, so no `net.data` follows. */
  'net.connected': { id: number; address?: string | undefined; direct?: true };
  'net.data': { id: number; data: string };
  'net.ack': { id: number };
  'net.end': { id: number };
  /** The connection failed. `silent`: it timed out while open, and may merely have been idle. */
  'net.closed': { id: number; error: NetworkFailure; silent?: boolean };
  'net.resolved': { id: number; addresses: string[] } | { id: number; error: NetworkFailure };
  /** Answered by `net.pong`, which shows that the guest has read this far. */
  'net.ping': { token: string };
}

export type Notify<Messages> = <Method extends keyof Messages & string>(
  method: Method,
  params: Messages[Method],
) => void;
