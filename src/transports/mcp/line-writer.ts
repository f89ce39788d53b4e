import type { Writable } from 'node:stream';
import { encodeMessage } from './message-json.js';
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
    const line = lineOf(message);
    if (typeof line !== 'string') {
      this.#flush();
      return void this.#output.write(line);
    }
    if (this.#pending === '') process.nextTick(this.#flush);
    this.#pending += line;
    if (this.#pending.length >= this.#output.writableHighWaterMark) this.#flush();
  }

  /** Resolves once every line has left this process, or never can. */
  finish(): Promise<void> {
    this.#flush();
    return new Promise((resolve) => this.#output.write('', () => resolve()));
  }

  readonly #flush = (): void => {
    if (this.#pending !== '') this.#output.write(this.#pending);
    this.#pending = '';
  };
}

/** The last guard against a line that would make the client close the connection. Tools' results and lists are cut to size before. */
function lineOf(message: { id?: RequestId; method?: string; result?: object }): string | Buffer {
  const line = encodeMessage(message, '', '\n');
  if (typeof line === 'string' || line.length <= MAX_LINE_BYTES) return line;
  const text = `TOO_LARGE: This message has ${line.length} bytes, more than a client reads over stdio. To get a large file of a skill, call the skill with "file".`;
  const standIn =
    message.method === undefined
      ? refusal(message.id, INTERNAL_ERROR, text)
      : { jsonrpc: '2.0', method: 'notifications/message', params: { level: 'warning', data: text } };
  return `${JSON.stringify(standIn)}\n`;
}
