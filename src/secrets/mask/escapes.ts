import type { Span } from './finder.js';

/**
 * Encoders disagree on which characters to escape, so the text is unescaped in place of guessing at them all.
 * A regular expression's callback for each escape would hold the host for seconds on a large output.
 */
export interface Escaping {
  /** Every escape starts with this. */
  mark: string;
  /** The escape at a mark, as its code point times 16 plus its length, or 0 if there is none. */
  read: (text: string, at: number) => number;
}

export const ESCAPINGS: readonly Escaping[] = [
  { mark: '%', read: readPercent },
  { mark: '\\', read: readBackslash },
];

const PERCENT = 0x25;
const LETTER_U = 0x75;
/** By the character after a backslash. */
const SHORT_ESCAPES = Uint8Array.from({ length: 128 }, (_, code) =>
  '"\'`\\/\b\f\n\r\t'.charCodeAt('"\'`\\/bfnrt'.indexOf(String.fromCharCode(code))),
);

/** Takes off one layer. */
export function unescaped(text: string, { mark, read }: Escaping): string {
  if (!text.includes(mark)) return text;
  const markCode = mark.charCodeAt(0);
  const bytes = Buffer.allocUnsafe(text.length * 2);
  let size = 0;
  for (let at = 0; at < text.length; ) {
    let code = text.charCodeAt(at);
    const escape = code === markCode ? read(text, at) : 0;
    if (escape > 0) code = escape >> 4;
    at += escape & 15 || 1;
    if (code > 0xffff) {
      size = bytes.writeUInt16LE(0xd7c0 + (code >> 10), size);
      code = 0xdc00 + (code & 0x3ff);
    }
    bytes[size++] = code;
    bytes[size++] = code >> 8;
  }
  return size === bytes.length ? text : bytes.toString('utf16le', 0, size);
}

/** Where spans of the unescaped text lie in `text`. They are in order and apart. */
export function beforeUnescaping(text: string, { mark, read }: Escaping, spans: Span[]): Span[] {
  const markCode = mark.charCodeAt(0);
  let at = 0;
  let passed = 0;
  const place = (index: number): number => {
    while (passed < index) {
      const escape = text.charCodeAt(at) === markCode ? read(text, at) : 0;
      at += escape & 15 || 1;
      passed += escape >> 4 > 0xffff ? 2 : 1;
    }
    return at;
  };
  return spans.map(([start, end]) => [place(start), place(end)]);
}

/** One character in UTF-8, of one to four bytes. */
function readPercent(text: string, at: number): number {
  const lead = readHex(text, at + 1, 2);
  if (lead < 0x80) return lead < 0 ? 0 : lead * 16 + 3;
  if (lead < 0xc0 || lead > 0xf4) return 0;
  const count = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  let code = lead & (0x7f >> count);
  for (let next = at + 3; next < at + 3 * count; next += 3) {
    const byte = readHex(text, next + 1, 2);
    if (byte >> 6 !== 2 || text.charCodeAt(next) !== PERCENT) return 0;
    code = (code << 6) | (byte & 0x3f);
  }
  return code > 0x10ffff ? 0 : code * 16 + 3 * count;
}

function readBackslash(text: string, at: number): number {
  const letter = at + 1 < text.length ? text.charCodeAt(at + 1) : 0;
  if (letter === LETTER_U) {
    const code = readHex(text, at + 2, 4);
    return code < 0 ? 0 : code * 16 + 6;
  }
  const code = letter < SHORT_ESCAPES.length ? (SHORT_ESCAPES[letter] as number) : 0;
  return code && code * 16 + 2;
}

/** -1 unless all are hex digits. */
function readHex(text: string, from: number, digits: number): number {
  if (from + digits > text.length) return -1;
  let value = 0;
  for (let at = from; at < from + digits; at++) {
    const code = text.charCodeAt(at);
    const lower = code | 0x20;
    if (code >= 0x30 && code <= 0x39) value = value * 16 + code - 0x30;
    else if (lower >= 0x61 && lower <= 0x66) value = value * 16 + lower - 0x57;
    else return -1;
  }
  return value;
}
