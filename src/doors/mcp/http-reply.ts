import type { ServerResponse } from 'node:http';

/** Under the idle timeout of common proxies. */
const KEEP_ALIVE_MS = 15_000;

/** One HTTP response: plain JSON when the answer comes alone and soon, and otherwise a stream of events. */
export class HttpReply {
  readonly #response: ServerResponse;
  readonly #keepAlive: NodeJS.Timeout;

  constructor(response: ServerResponse) {
    this.#response = response;
    this.#keepAlive = setInterval(() => this.comment('keepalive'), KEEP_ALIVE_MS);
  }

  comment(text: string): void {
    this.#write(`: ${text}\n\n`);
  }

  send(message: object): void {
    this.#write(event(message));
  }

  end(answer?: object): void {
    clearInterval(this.#keepAlive);
    const response = this.#response;
    if (response.writableEnded || response.destroyed) return;
    if (answer && !response.headersSent) {
      const body = JSON.stringify(answer);
      response.writeHead(200, { 'content-type': 'application/json', 'content-length': Buffer.byteLength(body) });
      response.end(body);
    } else {
      this.#startStream();
      response.end(answer && event(answer));
    }
  }

  /** A client that has stopped reading misses what only informs, and so costs no memory. */
  #write(text: string): void {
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

function event(message: object): string {
  return `event: message\ndata: ${JSON.stringify(message)}\n\n`;
}
