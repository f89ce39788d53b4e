/** A sealed secret. Texts in this folder are bytes, read as Latin-1, so that any body passes through unharmed. */
export interface Pair {
  value: string;
  placeholder: string;
}

/** One way to write a value, and the placeholder written the same way. */
export interface Spelling {
  from: string;
  to: string;
  /** Encoders may break it into lines. */
  wraps?: true;
  /** In Base64, the characters on either side hold some bits of the value. These give the placeholder's instead. */
  edges?: [before: Edge, after: Edge];
}

type Edge = (character: string) => string;

const BASE64 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789';
const ALPHABETS = { base64: `${BASE64}+/`, base64url: `${BASE64}-_` };
const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

export function bytesOf(text: string): string {
  return Buffer.from(text).toString('latin1');
}

export function escapeMarkup(text: string, apostrophe = '&apos;'): string {
  return text.replace(/[&<>"']/g, (character) => ENTITIES[character] ?? apostrophe);
}

/** Those that remain once percent signs and backslashes are unescaped. */
export function spellingsOf({ value, placeholder }: Pair): Spelling[] {
  const texts = [
    value,
    value.replaceAll(' ', '+'),
    ...['&apos;', '&#39;', '&#x27;', "'"].map((apostrophe) => escapeMarkup(value, apostrophe)),
  ];
  const [from, to] = [Buffer.from(value), Buffer.from(placeholder)];
  return [
    ...[...texts, ...texts.map(bytesOf)].map((text) => ({ from: text, to: placeholder })),
    { from: inUtf16(value), to: inUtf16(placeholder) },
    { from: from.toString('hex'), to: to.toString('hex'), wraps: true },
    { from: from.toString('hex').toUpperCase(), to: to.toString('hex').toUpperCase(), wraps: true },
    ...[0, 1, 2].flatMap((offset) => [inBase64(from, to, offset, 'base64url'), inBase64(from, to, offset, 'base64')]),
  ];
}

/** Without its last zero byte, a text of Latin letters reads the same in both byte orders. */
function inUtf16(text: string): string {
  const bytes = Buffer.from(text, 'utf16le').toString('latin1');
  return bytes.endsWith('\0') ? bytes.slice(0, -1) : bytes;
}

function inBase64(value: Buffer, placeholder: Buffer, offset: number, encoding: keyof typeof ALPHABETS): Spelling {
  const alphabet = ALPHABETS[encoding];
  const encode = (bytes: Buffer): string =>
    Buffer.concat([Buffer.alloc(offset), bytes, Buffer.alloc(3)]).toString(encoding);
  const [from, to] = [encode(value), encode(placeholder)];
  const start = Math.ceil((offset * 4) / 3);
  const end = Math.floor(((offset + value.length) * 4) / 3);
  const edge = (at: number): Edge => {
    const change = alphabet.indexOf(from.charAt(at)) ^ alphabet.indexOf(to.charAt(at));
    return (character) =>
      character && alphabet.includes(character) ? alphabet.charAt(alphabet.indexOf(character) ^ change) : character;
  };
  return { from: from.slice(start, end), to: to.slice(start, end), wraps: true, edges: [edge(start - 1), edge(end)] };
}
