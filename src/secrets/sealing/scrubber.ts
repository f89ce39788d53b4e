import { beforeUnescaping, ESCAPINGS, unescaped } from '../mask/escapes.js';
import { Finder } from '../mask/finder.js';
import { ESCAPE_LAYERS, findEscaped } from '../mask/find-escaped.js';
import { REFERENCES, UNFINISHED_REFERENCE } from './references.js';
import type { Rewriter } from './rewriter.js';
import { type Pair, type Spelling, spellingsOf } from './spellings.js';

const IN_REPLIES = [...ESCAPINGS, REFERENCES];
/** The most characters that two layers of escapes make of one. */
const MAX_ESCAPED = 36;
/** One character of UTF-8 may take four percent signs. */
const UNFINISHED_PERCENT = /(?:%[c-f][\da-f](?:%[89ab][\da-f]){0,2})?(?:%[\da-f]?)?$/i;
const UNFINISHED_BACKSLASH = /\\(?:u[\da-f]{0,3})?$/i;
const MAX_UNFINISHED = 12;

/** Puts the placeholder wherever a reply holds a value, however it is spelt. */
export class Scrubber implements Rewriter {
  /** The most bytes that one value takes, however it is spelt. */
  readonly window: number;
  readonly #spellings: Map<string, Spelling>;
  readonly #finder: Finder;
  readonly #fallback: string;

  constructor(pairs: readonly Pair[]) {
    this.#spellings = new Map(pairs.flatMap(spellingsOf).map((spelling) => [spelling.from, spelling]));
    this.#finder = new Finder(this.#spellings.keys());
    this.window = Math.max(...[...this.#spellings.keys()].map(({ length }) => length)) * MAX_ESCAPED;
    this.#fallback = pairs[0]?.placeholder ?? '';
  }

  get size(): number {
    return this.#finder.size;
  }

  rewrite(text: string): string {
    const spans = findEscaped(this.#finder, text, IN_REPLIES);
    let done = '';
    let from = 0;
    for (const [index, [start, end]] of spans.entries()) {
      // Values that overlap have no one spelling.
      const { to = this.#fallback, edges } = this.#spellingOf(text.slice(start, end), ESCAPE_LAYERS) ?? {};
      const before = text.slice(from, start);
      done += (edges ? before.slice(0, -1) + edges[0](before.slice(-1)) : before) + to;
      from = end;
      if (edges && spans[index + 1]?.[0] !== end) done += edges[1](text.charAt(from++));
    }
    return done + text.slice(from);
  }

  settled(text: string): number {
    const offset = Math.max(text.length - this.window, 0);
    let end = offset + this.#openFrom(text.slice(offset), ESCAPE_LAYERS);
    if (end === text.length) return end;
    let lastStop = -2;
    for (const [start, stop] of findEscaped(this.#finder, text, IN_REPLIES)) {
      if (start >= end) break;
      // A spelling stays whole, with the character after it. One that overlaps itself without end cannot wait.
      if (stop >= end && stop - start <= this.window) end = start;
      else [end, lastStop] = [Math.max(end, stop), stop];
    }
    // In Base64 the character before a value holds some of its bits, so it waits too, unless the last value needs it.
    return end - lastStop > 1 && /[\w+/-]/.test(text.charAt(end - 1)) ? end - 1 : end;
  }

  /** Where the end of a text begins that may yet become a spelling. */
  #openFrom(text: string, layers: number): number {
    let open = text.length - this.#finder.openLength(text);
    for (const escaping of layers > 0 ? IN_REPLIES : []) {
      if (!text.includes(escaping.mark)) continue;
      const whole = text.slice(0, text.length - unfinished(text, escaping.mark));
      const inner = unescaped(whole, escaping);
      const from = this.#openFrom(inner, layers - 1);
      if (from === inner.length) open = Math.min(open, whole.length);
      else open = Math.min(open, beforeUnescaping(whole, escaping, [[from, from]])[0]?.[0] ?? 0);
    }
    return open;
  }

  #spellingOf(text: string, layers: number): Spelling | undefined {
    let spelling = this.#spellings.get(text);
    for (const escaping of layers > 0 ? IN_REPLIES : [])
      spelling ??= this.#spellingOf(unescaped(text, escaping), layers - 1);
    return spelling;
  }
}

/** The length of an escape that the end of a text cuts short. */
function unfinished(text: string, mark: string): number {
  const pattern = mark === '%' ? UNFINISHED_PERCENT : mark === '&' ? UNFINISHED_REFERENCE : UNFINISHED_BACKSLASH;
  const length = pattern.exec(text.slice(-MAX_UNFINISHED))?.[0].length ?? 0;
  if (mark !== '\\') return length;
  let before = 0;
  while (text[text.length - length - before - 1] === mark) before++;
  // After an odd number of others, a backslash is itself escaped.
  return before % 2 === 0 ? length : 0;
}
