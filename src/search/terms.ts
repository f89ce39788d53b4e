import { stem } from 'porter2';
import { STOP_WORDS } from './stop-words.js';

/** Scripts that put no spaces between words, or join particles to them. */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\u30fc\p{sc=Hangul}\p{sc=Thai}`;
const RUN = new RegExp(String.raw`([${UNSPACED}]+)|(?:(?![${UNSPACED}])[\p{L}\p{M}\p{N}])+`, 'gu');
const CONTRACTION = /(?<=[a-z])(?:n['’]t|['’](?:s|m|d|re|ve|ll))\b/gi;
const CAMEL_JOINT = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;
const LATIN_ACCENT = /(?<=[a-z])\p{M}+/gu;
const LONGEST_WORD = 64;

/**
 * What a text is indexed and searched by: English stems without stop words, the parts of identifiers, and for Chinese
 * each character and each pair. Pairs need no dictionary, so they also find the terms that no dictionary has.
 */
export function termsOf(text: string): string[] {
  const terms: string[] = [];
  for (const [run, unspaced] of text.normalize('NFKC').replace(CONTRACTION, '').matchAll(RUN)) {
    if (unspaced) addCharacters(unspaced, terms);
    else if (run.length <= LONGEST_WORD) addWord(run, terms);
  }
  return terms;
}

/** `getWeather` and `get_weather` as "get Weather" and "get weather". */
export function spaced(identifier: string): string {
  return identifier
    .split(CAMEL_JOINT)
    .join(' ')
    .replace(/[-_.]+/g, ' ');
}

function addCharacters(run: string, terms: string[]): void {
  let previous = '';
  for (const character of run) {
    if (!STOP_WORDS.has(character)) terms.push(character);
    if (previous && !STOP_WORDS.has(previous + character)) terms.push(previous + character);
    previous = character;
  }
}

function addWord(run: string, terms: string[]): void {
  const parts = /.\p{Lu}/u.test(run) ? run.split(CAMEL_JOINT) : [run];
  // The whole stays too, so that "github" finds "GitHub".
  if (parts.length > 1) parts.push(run);
  for (const part of parts) {
    const lower = part.toLowerCase();
    const word = /^\w+$/.test(lower) ? lower : lower.normalize('NFD').replace(LATIN_ACCENT, '');
    if (!STOP_WORDS.has(word)) terms.push(stem(word));
  }
}
