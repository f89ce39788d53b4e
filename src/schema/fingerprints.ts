import { createHash } from 'node:crypto';
import type { Json } from '../core/json.js';
import { isContainer } from './values.js';

const WORTH_KEEPING = 32;
/** V8 hashes a very long string by its length alone, which would make a set of them quadratic. */
const LONGEST = 256;

/** A short key that is the same for equal values. Each part of a value is read once, however deeply it is nested. */
export class Fingerprints {
  readonly #known = new Map<Json, string>();

  of(value: Json): string {
    if (!isContainer(value)) return shorten(JSON.stringify(value));
    const known = this.#known.get(value);
    if (known !== undefined) return known;
    const field = (key: string): string =>
      `${JSON.stringify(key)}:${this.of((value as Record<string, Json>)[key] as Json)}`;
    const text = Array.isArray(value)
      ? `[${value.map((item) => this.of(item)).join()}]`
      : `{${Object.keys(value).sort().map(field).join()}}`;
    const print = shorten(text);
    if (text.length > WORTH_KEEPING && Object.values(value).some(isContainer)) this.#known.set(value, print);
    return print;
  }

  forget(): void {
    if (this.#known.size > 0) this.#known.clear();
  }
}

function shorten(text: string): string {
  return text.length > LONGEST ? `#${createHash('sha256').update(text).digest('base64')}` : text;
}
