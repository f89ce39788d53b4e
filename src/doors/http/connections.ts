import type { Server, ServerResponse } from 'node:http';
import { Server as NetServer, type Socket } from 'node:net';
import { Cancellation } from '../../skill/cancellation.js';

/** A server's connections and unfinished responses, so that it can stop without cutting an answer short. */
export class Connections {
  readonly #server: Server;
  /** With what is unfinished on each: more than one response where a client pipelines. */
  readonly #sockets = new Map<Socket, Map<ServerResponse, Cancellation>>();
  #closing = false;

  constructor(server: Server) {
    this.#server = server;
    server.on('connection', (socket: Socket) => {
      const unfinished = new Map<ServerResponse, Cancellation>();
      this.#sockets.set(socket, unfinished);
      socket.on('close', () => {
        this.#sockets.delete(socket);
        for (const cancellation of unfinished.values()) cancellation.cancel('disconnected');
      });
    });
  }

  /** The result fires if the connection drops before the response is out. */
  track(socket: Socket, response: ServerResponse): Cancellation {
    const cancellation = new Cancellation();
    const unfinished = this.#sockets.get(socket);
    unfinished?.set(response, cancellation);
    response.on('finish', () => {
      unfinished?.delete(response);
      if (this.#closing && unfinished?.size === 0) socket.destroySoon();
    });
    return cancellation;
  }

  /** Stops accepting, ends each connection once it is idle, and after `graceMs` ends the rest. */
  async close(graceMs: number): Promise<void> {
    this.#closing = true;
    // The HTTP server's own `close` takes a connection for idle while a long answer is still being flushed.
    const closed = new Promise((resolve) => NetServer.prototype.close.call(this.#server, resolve));
    for (const [socket, unfinished] of this.#sockets) {
      const last = [...unfinished.keys()].at(-1);
      if (!last) socket.destroySoon();
      else if (!last.headersSent) last.setHeader('connection', 'close');
    }
    const deadline = setTimeout(() => this.#server.closeAllConnections(), graceMs);
    await closed;
    clearTimeout(deadline);
    this.#server.close();
  }
}
