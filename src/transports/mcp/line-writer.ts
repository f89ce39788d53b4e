import type { Writable } from 'node:stream';
import { offHeap } from './message.js';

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
    this.#pending += `${JSON.stringify(message)}\n`;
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
