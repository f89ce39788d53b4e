import type { ServerResponse } from 'node:http';
import type { KeepAlive, KeptAlive } from './keep-alive.js';
import { encodeMessage } from './message-json.js';

/** One HTTP response: plain JSON when the answer comes alone and soon, and otherwise a stream of events. */
export class HttpReply implements KeptAlive {
  place = -1;
  ticks = 0;
  readonly #response: ServerResponse;
  readonly #keepAlive: KeepAlive;

  constructor(response: ServerResponse, keepAlive: KeepAlive) {
    this.#response = response;
    this.#keepAlive = keepAlive;
    keepAlive.add(this);
  }

  comment(text: string): void {
    this.#write(`: ${text}\n\n`);
  }

  send(message: object): void {
    this.#write(event(message));
  }

  end(answer?: object): void {
    this.#keepAlive.delete(this);
    const response = this.#response;
    if (response.writableEnded || response.destroyed) return;
    if (answer && !response.headersSent) {
      const body = encodeMessage(answer);
      response.writeHead(200, { 'content-type': 'application/json', 'content-length': Buffer.byteLength(body) });
      response.end(body);
    } else {
      this.#startStream();
      response.end(answer && event(answer));
    }
  }

  /** Notifications are dropped for a client that has stopped reading, so that they do not pile up in memory. */
  #write(text: string | Buffer): void {
    const response = this.#response;
    if (response.writableEnded || response.destroyed || response.writableNeedDrain) return;
    this.#startStream();
    response.write(text);
  }

  #startStream(): void {
    if (this.#response.headersSent) return;
    this.#response.writeHead(200, {
      'content-type': 'text/event-stream',
      'cache-control': 'no-cache, no-transform',
      'x-accel-buffering': 'no',
    });
  }
}

function event(message: object): string | Buffer {
  return encodeMessage(message, 'event: message\ndata: ', '\n\n');
}
