import { beforeUnescaping, ESCAPINGS, unescaped } from '../mask/escapes.js';
import { Finder, type Span } from '../mask/finder.js';
import { ESCAPE_LAYERS, findAcrossLines } from '../mask/find-escaped.js';
import { beforeJoining, breakAfter, breakBefore, brokenLike, joinLines } from '../mask/line-breaks.js';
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
/** The end of a line that may go on in the next: Base64 or hex, in which some characters may be escaped. */
const ENCODED_LINE = /^[\w+/%\\&#;-]{16}$/;
const LINE_END_CHARS = 16;
/** So much of a spelling does not end a line by chance. */
const TELLING_START = 4;

/** Puts the placeholder wherever a reply holds a value, however it is spelt. */
export class Scrubber implements Rewriter {
  /** The most bytes that one value takes, however it is spelt. */
  readonly window: number;
  readonly #spellings: Map<string, Spelling>;
  readonly #finder: Finder;
  /** Finds the spellings that may be broken into lines. */
  readonly #wrapped: Finder;
  readonly #fallback: string;

  constructor(pairs: readonly Pair[]) {
    this.#spellings = new Map(pairs.flatMap(spellingsOf).map((spelling) => [spelling.from, spelling]));
    this.#finder = new Finder(this.#spellings.keys());
    this.#wrapped = new Finder([...this.#spellings.values()].filter(({ wraps }) => wraps).map(({ from }) => from));
    this.window = Math.max(...[...this.#spellings.keys()].map(({ length }) => length)) * MAX_ESCAPED;
    this.#fallback = pairs[0]?.placeholder ?? '';
  }

  get size(): number {
    return this.#finder.size + this.#wrapped.size;
  }

  rewrite(text: string): string {
    const spans = this.#find(text);
    let done = '';
    let from = 0;
    for (const [index, [start, end]] of spans.entries()) {
      const { to, edges } = this.#replacementFor(text.slice(start, end));
      const before = text.slice(from, start);
      done +=
        (edges ? withEdge(before, before.length - breakBefore(before, before.length) - 1, edges[0]) : before) + to;
      from = end;
      const edgeAt = edges ? end + breakAfter(text, end) : Infinity;
      if (!edges || edgeAt >= (spans[index + 1]?.[0] ?? text.length)) continue;
      from = edgeAt + 1;
      done += withEdge(text.slice(end, from), edgeAt - end, edges[1]);
    }
    return done + text.slice(from);
  }

  settled(text: string, passed = ''): number {
    const offset = Math.max(text.length - this.window, 0);
    const tail = text.slice(offset);
    const followsEncodedLine = (at: number): boolean =>
      ENCODED_LINE.test((passed + text.slice(Math.max(at - LINE_END_CHARS, 0), at)).slice(-LINE_END_CHARS));
    let end = offset + this.#openFrom(this.#finder, tail, ESCAPE_LAYERS);
    end = Math.min(end, offset + this.#wrappedOpenFrom(tail, (at) => followsEncodedLine(offset + at)));
    if (end === text.length) return end;
    let lastStop = -2;
    for (const [start, last] of this.#find(text)) {
      if (start >= end) break;
      const stop = this.#replacementFor(text.slice(start, last)).edges ? last + breakAfter(text, last) : last;
      // A spelling stays whole, with the character after it. One that overlaps itself without end cannot wait.
      if (stop >= end && stop - start <= this.window) end = start;
      else [end, lastStop] = [Math.max(end, stop), stop];
    }
    // In Base64 the character before a value holds some of its bits, so it waits too, unless the last value needs it.
    const lineEnd = end - breakBefore(text, end);
    const edge = (followsEncodedLine(lineEnd) ? lineEnd : end) - 1;
    return edge > lastStop && /[\w+/-]/.test(text.charAt(edge)) ? edge : end;
  }

  /** In order and apart. */
  #find(text: string): Span[] {
    return findAcrossLines(this.#finder, this.#wrapped, text, IN_REPLIES);
  }

  #replacementFor(found: string): Omit<Spelling, 'from'> {
    const whole = this.#spellingOf(found, ESCAPE_LAYERS);
    if (whole) return whole;
    // Values that overlap have no one spelling.
    const broken = this.#spellingOf(joinLines(found), ESCAPE_LAYERS) ?? { to: this.#fallback };
    return { ...broken, to: brokenLike(found, broken.to) };
  }

  /** As `#openFrom`, across lines. A stream of events or of plain lines must not wait for its next line. */
  #wrappedOpenFrom(text: string, followsEncodedLine: (at: number) => boolean): number {
    const joined = joinLines(text);
    if (joined.length === text.length) return text.length;
    const open = this.#openFrom(this.#wrapped, joined, ESCAPE_LAYERS);
    if (open === joined.length) return text.length;
    const lineEnd = text.length - breakBefore(text, text.length);
    if (lineEnd < text.length) {
      const isBlank = text[lineEnd - 1] === '\n';
      if (isBlank || (joined.length - open < TELLING_START && !followsEncodedLine(lineEnd))) return text.length;
    }
    return beforeJoining(text, [[open, open + 1]])[0]?.[0] ?? 0;
  }

  /** Where the end of a text begins that may yet become a spelling. */
  #openFrom(finder: Finder, text: string, layers: number): number {
    let open = text.length - finder.openLength(text);
    for (const escaping of layers > 0 ? IN_REPLIES : []) {
      if (!text.includes(escaping.mark)) continue;
      const whole = text.slice(0, text.length - unfinished(text, escaping.mark));
      const inner = unescaped(whole, escaping);
      const from = this.#openFrom(finder, inner, layers - 1);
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

function withEdge(text: string, at: number, edge: (character: string) => string): string {
  return at < 0 ? text : text.slice(0, at) + edge(text.charAt(at)) + text.slice(at + 1);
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
