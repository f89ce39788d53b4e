import { createHash } from 'node:crypto';

/** What names the kind of a key, such as `xoxb-` or `sk_live_`. Some SDKs check it before they send anything. */
const PREFIX =
  /^(?:(?:[a-z]{2,4}|github|glpat|secret|shpat|whsec)[-_](?:(?:live|test|proj|ant|or|pat|api)[-_])?|AIza|ya29\.|SG\.)/;
/** A prefix is kept only if at least this much stays hidden. */
const MIN_HIDDEN = 12;
const WORD = 'sealed';
const ALPHABET = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789';

/**
 * It has as many bytes as the value, so that swapping one for the other keeps a body's length and its Base64 aligned.
 * It needs no escaping anywhere, and is the same after a restart and on every node, so code may save it.
 */
export function placeholderFor(key: Buffer, name: string, value: string): string {
  const length = Buffer.byteLength(value);
  const found = PREFIX.exec(value)?.[0] ?? '';
  const prefix = length - found.length >= MIN_HIDDEN ? found : '';
  const start = length - prefix.length >= WORD.length + MIN_HIDDEN ? prefix + WORD : prefix;
  const bytes = createHash('shake256', { outputLength: length - start.length })
    .update(key)
    .update(JSON.stringify([name, value]))
    .digest();
  return start + Array.from(bytes, (byte) => ALPHABET[byte % ALPHABET.length]).join('');
}

/** Completes "The value …" for one that no request would carry as it is. */
export function whyUnsealable(value: string): string | undefined {
  if (value.includes('\n'))
    return 'has several lines, as a key file does. Code signs with such a key, and cannot sign with a placeholder';
  if (/^[a-z][\w+:.-]*:\/\//i.test(value))
    return 'is a URL, such as that of a database. Code must read a URL to connect, and cannot read a placeholder';
  return undefined;
}
