/**
 * Postgres stores no NUL, and SQLite's driver cuts text at one. Its stand-in keeps different texts different, and in the
 * same order.
 */
export function toStoredText(text: string): string {
  return text.replaceAll('\x01', '\x01\x02').replaceAll('\0', '\x01\x01');
}

export function fromStoredText(text: string): string {
  return text.includes('\x01') ? text.replaceAll('\x01\x01', '\0').replaceAll('\x01\x02', '\x01') : text;
}
