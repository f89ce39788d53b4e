import type { Socket } from 'node:net';

/** Gives connected sockets to one guest, so that their bytes need not pass through the host. */
export interface Handover {
  /** Destroys `socket` and gives the host's own hold on the connection, or else leaves it for the tunnel to carry. */
  give(socket: Socket): HeldSocket | undefined;
}

/** The host's copy of a socket that a guest reads and writes. */
export interface HeldSocket {
  /** How much longer it takes at least to have been silent for `timeoutMs`, or 0 once it has. */
  msUntilSilent(timeoutMs: number): number;
  /** Sends no more. The other direction stays open. */
  end(): void;
  /** Ends the connection for the guest too, whether or not that closes its own copy. */
  close(): void;
}
