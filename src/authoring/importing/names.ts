/** Models take 64 characters, and some hosts put the server's name first. */
export const MAX_ID = 48;
export const MAX_PREFIX = 24;
export const PREFIX_RULE = `up to ${MAX_PREFIX} lowercase letters, digits, "-" and "_", starting with a letter`;

export function isPrefix(text: string): boolean {
  return /^[a-z][a-z\d_-]*$/.test(text) && text.length <= MAX_PREFIX;
}

export function wordsOf(text: string): string[] {
  const spaced = text
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .replace(/([a-z\d])(?=[A-Z])|([A-Z])(?=[A-Z][a-z]{2})/g, '$1$2 ');
  return spaced.toLowerCase().match(/[a-z\d]+/g) ?? [];
}
