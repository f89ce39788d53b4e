import type { Writable } from 'node:stream';
import { messageJson } from './message-json.js';
import { offHeap } from './message.js';
import { INTERNAL_ERROR, type RequestId, refusal } from './protocol.js';
import { MAX_LINE_BYTES } from './reply-size.js';

/** Writes a JSON message on each line. The lines of one tick go out in one write. */
export class LineWriter {
  readonly #output: Writable;
  #pending = '';

  constructor(output: Writable) {
    this.#output = output;
  }

  get isBehind(): boolean {
    return this.#output.writableNeedDrain;
  }

  write(message: object): void {
    if (this.#pending === '') process.nextTick(this.#flush);
    this.#pending += lineOf(message);
    if (this.#pending.length >= this.#output.writableHighWaterMark) this.#flush();
  }

  /** Resolves once every line has left this process, or never can. */
  finish(): Promise<void> {
    this.#flush();
    return new Promise((resolve) => this.#output.write('', () => resolve()));
  }

  readonly #flush = (): void => {
    if (this.#pending !== '') this.#output.write(offHeap(this.#pending));
    this.#pending = '';
  };
}

/** The last guard against a line that would make the client close the connection. Tools' results and lists are cut to size before. */
function lineOf(message: { id?: RequestId; method?: string; result?: object }): string {
  const json = messageJson(message);
  if (json.length * 3 <= MAX_LINE_BYTES || Buffer.byteLength(json) <= MAX_LINE_BYTES) return `${json}\n`;
  const text = `TOO_LARGE: This message has ${Buffer.byteLength(json)} bytes, more than a client reads over stdio. To get a large file of a skill, call the skill with "file".`;
  const standIn =
    message.method === undefined
      ? refusal(message.id, INTERNAL_ERROR, text)
      : { jsonrpc: '2.0', method: 'notifications/message', params: { level: 'warning', data: text } };
  return `${JSON.stringify(standIn)}\n`;
}
