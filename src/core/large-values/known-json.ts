// Writing an output as JSON costs the host as much as parsing it did. So an output keeps the text that it was parsed
// from, and replies use that. Nothing changes an output in place: whatever alters one makes a new value.

/** A shorter text costs less to write again than to look up. */
export const MIN_KNOWN_CHARS = 1024;

const texts = new WeakMap<object, string>();

/** `value` is what `JSON.parse` made of exactly this text. */
export function rememberJson(value: unknown, text: string): void {
  // JSON allows these between its tokens, but they would end a line of a stream, or need escapes within a string.
  if (text.includes('\r') || text.includes('\n') || text.includes('\t')) return;
  if (typeof value === 'object' && value !== null) texts.set(value, text);
}

/** For a value whose text must hold nothing that was not checked. A key that is given twice hides its first value. */
export function forgetJson(value: unknown): void {
  texts.delete(value as object);
}

export function knownJson(value: unknown): string | undefined {
  return texts.get(value as object);
}
