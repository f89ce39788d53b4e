import { UsageFault } from './command.js';

export interface Word {
  /** Without its quotes. */
  text: string;
  /** It began with a quote, so it is a value whatever it looks like. */
  quoted: boolean;
  /** As it was typed, and the space before it: running text is put together from these. */
  source: string;
  gap: string;
}

export const MAX_LINE_CHARS = 40_000;

// Keyboards turn a quote either way, and some turn only one of a pair.
const DOUBLE = '"“”„‟＂';
const SINGLE = "'‘’‚＇";
const FAMILIES = [DOUBLE, SINGLE, '«»', '「」', '『』'];

const GAP = /[\s\u200b]*/y;
const BARE = /[^\s\u200b]*/y;
const SPACE = /[\s\u200b]/;
/** `--city=` or `city:`, after which a quote may open. */
const LABEL = /[-－–—\p{L}\p{N}_.]+[:：=＝]/uy;

/**
 * Splits a line as people type it. A quote opens only at the start of a word or of a named value, and closes only at
 * the end of a word, so apostrophes and inches need no care. A backslash is an ordinary character.
 */
export function splitWords(line: string): Word[] {
  const words: Word[] = [];
  // A search for a closing quote that has failed once would fail again, at the cost of the whole line each time.
  const unclosed = new Set<string>();
  for (let at = 0; ; ) {
    const gap = match(GAP, line, at);
    const start = at + gap.length;
    if (start === line.length) return words;
    const label = match(LABEL, line, start);
    const open = start + label.length;
    const family = FAMILIES.find((quotes) => open < line.length && quotes.includes(line.charAt(open)));
    const phrase = family && !unclosed.has(family) ? readPhrase(line, open, family) : undefined;
    if (family && !phrase) {
      // A lone apostrophe begins words such as 'tis and '90s.
      const alone = family !== SINGLE && !unclosed.has(family) && !new RegExp(`[${family}]`).test(line.slice(open + 1));
      if (alone) throw new UsageFault(`The quote before ${excerpt(line, open + 1)} is never closed.`);
      unclosed.add(family);
    }
    at = phrase?.end ?? start + match(BARE, line, start).length;
    const source = line.slice(start, at);
    words.push({ text: phrase ? label + phrase.text : source, quoted: !!phrase && label === '', source, gap });
  }
}

/** Words that a shell has already split and unquoted. */
export function shellWords(args: readonly string[]): Word[] {
  return args.map((text) => ({ text, quoted: false, source: text, gap: ' ' }));
}

/** A doubled quote stands for itself. Where no quote ends a word, as in `"no", he said`, the quotes are prose. */
function readPhrase(line: string, open: number, family: string): { text: string; end: number } | undefined {
  let text = '';
  for (let at = open + 1; at < line.length; at++) {
    const character = line.charAt(at);
    if (family.includes(character)) {
      if (at + 1 === line.length || SPACE.test(line.charAt(at + 1))) return { text, end: at + 1 };
      if (line.charAt(at + 1) === character) at++;
    }
    text += character;
  }
  return undefined;
}

function match(pattern: RegExp, line: string, at: number): string {
  const sticky = new RegExp(pattern);
  sticky.lastIndex = at;
  return sticky.exec(line)?.[0] ?? '';
}

function excerpt(line: string, at: number): string {
  return line.slice(at, at + 20).trim() || 'the end of the line';
}
