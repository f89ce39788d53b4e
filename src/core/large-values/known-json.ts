// Writing an output as JSON costs the host as much as parsing it did. So an output keeps the text that it was parsed
// from, and replies use that. The host never changes an output in place: whatever alters one makes a new value.

/** A shorter text costs less to write again than to look up. */
export const MIN_KNOWN_CHARS = 1024;
const MAX_DEPTH = 64;
/** Times and URLs hold colons too. A text with many more is not worth searching. */
const COLONS = { perKey: 4, extra: 1000 };
const QUOTE = 0x22;

const texts = new WeakMap<object, string>();

/** `value` was parsed from this text, which may be a hostile guest's. */
export function rememberJson(value: unknown, text: string): void {
  if (typeof value === 'object' && value !== null) texts.set(value, text);
}

export function knownLength(value: object): number | undefined {
  return texts.get(value)?.length;
}

/** The value's text, if it is on one line and holds nothing but the value, which is all that was checked and masked. */
export function knownJson(value: unknown): string | undefined {
  const text = texts.get(value as object);
  if (text === undefined || text.includes('\r') || text.includes('\n') || text.includes('\t')) return undefined;
  // A key that is given twice would hide its first value.
  return hasOnlyKeys(text, keysIn(value, 0)) ? text : undefined;
}

/** NaN for a value that is too deep, of which the parser may have skipped a part. */
function keysIn(value: unknown, depth: number): number {
  if (typeof value !== 'object' || value === null) return 0;
  if (depth === MAX_DEPTH) return Number.NaN;
  let keys = 0;
  if (Array.isArray(value)) for (const item of value) keys += keysIn(item, depth + 1);
  else for (const key in value) keys += 1 + keysIn((value as Record<string, unknown>)[key], depth + 1);
  return keys;
}

/** A key's colon follows a quote or a space. One within a string may do so too, which only makes this say no. */
function hasOnlyKeys(text: string, keys: number): boolean {
  let found = 0;
  let colonsLeft = keys * COLONS.perKey + COLONS.extra;
  for (let at = text.indexOf(':'); at !== -1; at = text.indexOf(':', at + 1)) {
    if (!(colonsLeft-- > 0)) return false;
    if (text.charCodeAt(at - 1) <= QUOTE) found++;
  }
  return found === keys;
}
