import { asSkillError } from '../../../core/errors.js';
import type { Channel, Receiver, Sent } from '../connection.js';
import type { Endpoint } from './endpoint.js';
import { excerptOf, isEventStream, readEvents, readText } from './read-messages.js';

/** The transport of revision 2024-11-05: one stream brings every answer, and first names the address to post to. */
export class SseChannel implements Channel {
  readonly #endpoint: Endpoint;
  readonly #receiver: Receiver;
  readonly #closing = new AbortController();
  #address: Promise<URL> | undefined;

  constructor(endpoint: Endpoint, receiver: Receiver) {
    this.#endpoint = endpoint;
    this.#receiver = receiver;
  }

  async send(body: string, { request }: Sent): Promise<void> {
    const url = await (this.#address ??= this.#open());
    const signal = request?.exchange.signal ?? new AbortController().signal;
    const reply = await this.#endpoint.send({ method: 'POST', url, headers: {}, body, signal });
    const text = await readText(reply);
    if ((reply.statusCode ?? 0) >= 300) throw this.#endpoint.refusal(reply, excerptOf(text));
  }

  close(): void {
    this.#closing.abort();
    this.#endpoint.close();
  }

  async #open(): Promise<URL> {
    const headers = { accept: 'text/event-stream' };
    const reply = await this.#endpoint.send({ method: 'GET', headers, signal: this.#closing.signal });
    if (!isEventStream(reply)) throw this.#endpoint.refusal(reply, 'it is no MCP server. Check the URL.');
    // If the stream ends first, the receiver fails the request that waits here.
    return new Promise((resolve) => {
      readEvents(reply, ({ event, data }) => {
        if (event === 'endpoint') resolve(this.#endpoint.resolve(data));
        else this.#receiver.receive(data);
      }).then(
        () => this.#receiver.end(this.#endpoint.lost()),
        (error: unknown) => this.#receiver.end(asSkillError(error)),
      );
    });
  }
}
