import { Transform } from 'node:stream';
import type { Rewriter } from './rewriter.js';

const ONE_RANGE = /^bytes *= *(\d{0,15}) *- *(\d{0,15})$/i;
const CONTENT_RANGE = /^bytes (\d+)-(\d+)\/(\d+|\*)$/i;

/** The bytes of a reply that the code gets. */
export interface Slice {
  skip: number;
  length: number;
  contentRange: string;
}

/**
 * A range that the code asks for. Its edge may cut a value, whose pieces no search would find.
 * So the host is asked for a margin on both sides, which is searched and then dropped.
 */
export class ByteRange {
  /** Negative for the last bytes of a file. */
  readonly #first: number;
  readonly #last: number;
  readonly #margin: number;

  /** Undefined unless the header names exactly one range of bytes. */
  static parse(header: string, margin: number): ByteRange | undefined {
    const [, first, last] = ONE_RANGE.exec(header) ?? [];
    if (!first) return Number(last) > 0 ? new ByteRange(-Number(last), Infinity, margin) : undefined;
    const end = last ? Number(last) : Infinity;
    return Number(first) <= end ? new ByteRange(Number(first), end, margin) : undefined;
  }

  private constructor(first: number, last: number, margin: number) {
    this.#first = first;
    this.#last = last;
    this.#margin = margin;
  }

  get widened(): string {
    const [first, last] = [this.#first - this.#margin, this.#last + this.#margin];
    if (this.#first < 0) return `bytes=${first}`;
    return `bytes=${Math.max(first, 0)}-${last === Infinity ? '' : last}`;
  }

  /** Undefined where the reply lacks a margin. A slice of no length lies past the end of the file. */
  sliceOf(contentRange: string): Slice | undefined {
    const [, start, end, total] = CONTENT_RANGE.exec(contentRange) ?? [];
    const [from, to, size] = [Number(start), Number(end), Number(total)];
    const first = this.#first < 0 ? Math.max(size + this.#first, 0) : this.#first;
    if (first >= size) return { skip: 0, length: 0, contentRange: `bytes */${size}` };
    const last = Math.min(this.#last, to === size - 1 ? to : to - this.#margin);
    if (!(first <= last && from <= Math.max(first - this.#margin, 0))) return undefined;
    return { skip: first - from, length: last - first + 1, contentRange: `bytes ${first}-${last}/${total}` };
  }
}

export function slicing({ skip, length }: Slice): Transform {
  let passed = 0;
  return new Transform({
    transform(chunk: Buffer, _, done) {
      const part = chunk.subarray(Math.max(skip - passed, 0), Math.max(skip + length - passed, 0));
      passed += chunk.length;
      done(null, part.length > 0 ? part : undefined);
    },
  });
}

/** An escaped value is longer than its placeholder. Replacing it would move every later byte, so `onMoved` ends the reply. */
export function inPlace(rewriter: Rewriter, onMoved: () => void): Rewriter {
  let moved = false;
  return {
    settled: (text) => rewriter.settled(text),
    rewrite(text) {
      const rewritten = rewriter.rewrite(text);
      moved ||= rewritten.length !== text.length;
      if (moved) onMoved();
      return moved ? '' : rewritten;
    },
  };
}
