import type { Server, ServerResponse } from 'node:http';
import { Server as NetServer, type Socket } from 'node:net';
import { Cancellation } from '../../core/cancellation.js';

interface Unfinished {
  response: ServerResponse;
  cancellation: Cancellation;
}

/** A server's connections and unfinished responses, so that it can stop without cutting an answer short. */
export class Connections {
  readonly #server: Server;
  /** With what is unfinished on each: more than one response where a client pipelines. */
  readonly #sockets = new Map<Socket, Unfinished[]>();
  #closing = false;

  constructor(server: Server) {
    this.#server = server;
    server.on('connection', (socket: Socket) => {
      const unfinished: Unfinished[] = [];
      this.#sockets.set(socket, unfinished);
      const onLost = (): void => {
        for (const { cancellation } of unfinished) cancellation.cancel('disconnected');
      };
      // Do not wait for `close`: it comes later, when a resend may have begun. Node never answers a half-closed
      // connection.
      socket.on('end', onLost).on('error', onLost);
      socket.on('close', () => {
        this.#sockets.delete(socket);
        onLost();
      });
    });
  }

  /** The result fires if the connection drops before the response is out. */
  track(socket: Socket, response: ServerResponse): Cancellation {
    const cancellation = new Cancellation();
    const unfinished = this.#sockets.get(socket);
    unfinished?.push({ response, cancellation });
    response.on('finish', () => {
      // HTTP answers in the order of the requests.
      unfinished?.shift();
      if (this.#closing && unfinished?.length === 0) socket.destroySoon();
    });
    return cancellation;
  }

  /** Stops accepting, ends each connection once it is idle, and after `graceMs` ends the rest. */
  async close(graceMs: number): Promise<void> {
    this.#closing = true;
    // The HTTP server's own `close` takes a connection for idle while a long answer is still being flushed.
    const closed = new Promise((resolve) => NetServer.prototype.close.call(this.#server, resolve));
    for (const [socket, unfinished] of this.#sockets) {
      const last = unfinished.at(-1)?.response;
      if (!last) socket.destroySoon();
      else if (!last.headersSent) last.setHeader('connection', 'close');
    }
    const deadline = setTimeout(() => this.#server.closeAllConnections(), graceMs);
    await closed;
    clearTimeout(deadline);
    this.#server.close();
  }
}
