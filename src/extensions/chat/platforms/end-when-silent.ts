import type { WebSocket } from 'ws';

/** Pings an open socket, and ends it if nothing comes: one that a router dropped would otherwise look open for good. */
export function endWhenSilent(socket: WebSocket, everyMs: number): void {
  let heard = true;
  for (const event of ['message', 'ping', 'pong']) socket.on(event, () => (heard = true));
  const timer = setInterval(() => {
    if (heard) socket.ping();
    else socket.terminate();
    heard = false;
  }, everyMs);
  socket.once('close', () => clearInterval(timer));
}
