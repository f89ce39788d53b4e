import { FREE_BYTES } from '../../core/large-values/byte-budget.js';
import { maxValuesIn, parseJson } from '../../schema/parse-json.js';
import { textToParse } from './output-frame.js';

const NEWLINE = 0x0a;
const OPEN_BRACE = 0x7b;

/** The guest broke the channel's rules, so nothing more that it says can be believed. */
export class ChannelViolation extends Error {
  readonly tooLarge: boolean;

  constructor(message: string, { tooLarge = false } = {}) {
    super(message);
    this.tooLarge = tooLarge;
  }
}

/** Splits untrusted bytes into lines of JSON objects, in linear time and bounded memory. */
export class FrameDecoder {
  maxBytes: number;
  readonly #onFrame: (frame: Record<string, unknown>, bytes: number) => void;
  /** One growing buffer, since a list of chunks would cost far more than its bytes when they come one by one. */
  #partial: Buffer | undefined;
  #partialBytes = 0;

  constructor(maxBytes: number, onFrame: (frame: Record<string, unknown>, bytes: number) => void) {
    this.maxBytes = maxBytes;
    this.#onFrame = onFrame;
  }

  /** If the chunk ends a frame that needs room in memory, gives that frame unparsed, and what follows it. */
  takeLargeFrame(chunk: Buffer): { frame: Buffer; rest: Buffer } | undefined {
    if (!this.#partial) return undefined;
    const end = chunk.indexOf(NEWLINE);
    const bytes = this.#partialBytes + end;
    if (end === -1 || bytes <= FREE_BYTES || bytes > this.maxBytes) return undefined;
    const frame = this.#keep(chunk, 0, end).subarray(0, bytes);
    this.#partial = undefined;
    this.#partialBytes = 0;
    return { frame, rest: chunk.subarray(end + 1) };
  }

  /** Throws `ChannelViolation`, after which the decoder is of no more use. */
  push(chunk: Buffer): void {
    for (let start = 0; start < chunk.length; ) {
      if (this.#partialBytes === 0 && chunk[start] !== OPEN_BRACE) throw new ChannelViolation('it is not a message');
      const newline = chunk.indexOf(NEWLINE, start);
      const end = newline === -1 ? chunk.length : newline;
      const bytes = this.#partialBytes + end - start;
      if (bytes > this.maxBytes)
        throw new ChannelViolation(`a message of over ${this.maxBytes} bytes`, { tooLarge: true });
      if (newline === -1) return void this.#keep(chunk, start, end);
      const text = this.#partial
        ? this.#keep(chunk, start, end).toString('utf8', 0, bytes)
        : chunk.toString('utf8', start, end);
      this.#partial = undefined;
      this.#partialBytes = 0;
      start = end + 1;
      this.#onFrame(parse(text, maxValuesIn(this.maxBytes)), bytes);
    }
  }

  #keep(chunk: Buffer, start: number, end: number): Buffer {
    const needed = this.#partialBytes + end - start;
    if (!this.#partial || needed > this.#partial.length) {
      const larger = Buffer.allocUnsafe(Math.min(needed * 2, this.maxBytes));
      this.#partial?.copy(larger, 0, 0, this.#partialBytes);
      this.#partial = larger;
    }
    this.#partialBytes += chunk.copy(this.#partial, this.#partialBytes, start, end);
    return this.#partial;
  }
}

function parse(text: string, maxValues: number): Record<string, unknown> {
  const { json, toFrame } = textToParse(text);
  try {
    return toFrame(parseJson(json, maxValues));
  } catch (error) {
    throw error instanceof SyntaxError ? notJson() : tooManyValuesInFrame(maxValues);
  }
}

export function notJson(): ChannelViolation {
  return new ChannelViolation('it is not JSON');
}

export function tooManyValuesInFrame(maxValues: number): ChannelViolation {
  return new ChannelViolation(`a message of over ${maxValues} values`, { tooLarge: true });
}
