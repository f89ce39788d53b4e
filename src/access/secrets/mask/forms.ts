import { MIN_LENGTH } from '../value.js';
import type { Span } from './finder.js';

/** Encoders disagree on which characters to escape, so the text is unescaped in place of guessing at them all. */
export interface Escaping {
  /** Matches one escaped character. */
  pattern: RegExp;
  decode: (escape: string) => string;
}

const CONTROLS: Record<string, string> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };

export const ESCAPINGS: readonly Escaping[] = [
  {
    pattern: /%[0-7][\da-f]|%[cd][\da-f]%[89ab][\da-f]|%e[\da-f](?:%[89ab][\da-f]){2}|%f[0-4](?:%[89ab][\da-f]){3}/gi,
    decode: (escape) =>
      escape.length === 3 ? fromHex(escape.slice(1)) : Buffer.from(escape.replaceAll('%', ''), 'hex').toString(),
  },
  {
    pattern: /\\(?:u[\da-fA-F]{4}|["'`\\/bfnrt])/g,
    decode: (escape) =>
      escape.length === 6 ? fromHex(escape.slice(2)) : (CONTROLS[escape.slice(1)] ?? escape.slice(1)),
  },
];

/** The words to look for. Each line counts by itself, since what a skill prints is logged a line at a time. */
export function formsOf(secret: string): string[] {
  const value = secret.trim();
  const lines = value.split('\n').map((line) => line.trim());
  return [
    value,
    value.replaceAll(' ', '+'),
    ...lines.filter((line) => line.length >= MIN_LENGTH),
    ...[0, 1, 2].flatMap((offset) => base64Forms(value, offset)),
  ];
}

/** Where spans of the unescaped text lie in `text`. They are in order and apart. */
export function beforeUnescaping(text: string, { pattern, decode }: Escaping, spans: Span[]): Span[] {
  const escapes = text.matchAll(pattern);
  let next = escapes.next().value;
  let shift = 0;
  const place = (index: number): number => {
    for (; next && next.index - shift < index; next = escapes.next().value) {
      shift += next[0].length - decode(next[0]).length;
    }
    return index + shift;
  };
  return spans.map(([start, end]) => [place(start), place(end)]);
}

/** Inside longer data, the characters at either end depend on the neighbours. At the end of it, the last ones do not. */
function base64Forms(value: string, offset: number): string[] {
  const bytes = Buffer.concat([Buffer.alloc(offset), Buffer.from(value)]);
  const start = Math.ceil((offset * 4) / 3);
  const end = Math.floor((bytes.length * 4) / 3);
  return [bytes.toString('base64'), bytes.toString('base64url')].flatMap((text) => [
    text.slice(start, end),
    text.slice(start),
  ]);
}

function fromHex(digits: string): string {
  return String.fromCharCode(Number.parseInt(digits, 16));
}
