import { hash } from 'node:crypto';

/** The longest name of a tool that every model provider takes. */
export const MAX_ID_CHARS = 64;
const SUFFIX_CHARS = 8;

/** `PDF Tools` gives `pdf-tools`. Undefined for a name with no Latin letter or digit. */
export function idFromName(name: string): string | undefined {
  return withoutAccents(name)
    .match(/[a-z0-9_]+/g)
    ?.join('-')
    .replace(/^(?![a-z])/, 'skill-')
    .slice(0, MAX_ID_CHARS);
}

/** Whether the name has letters that its id leaves out, so that another name may give the same id. */
export function isForeignName(name: string): boolean {
  return /[^\P{L}a-z]/u.test(withoutAccents(name));
}

/** An id that only this name gives, in whichever Unicode form it was saved. */
export function withSuffix(id: string, name: string): string {
  const suffix = hash('sha256', name.normalize('NFKC').toLowerCase()).slice(0, SUFFIX_CHARS);
  return `${id.slice(0, MAX_ID_CHARS - SUFFIX_CHARS - 1)}-${suffix}`;
}

function withoutAccents(name: string): string {
  return name.normalize('NFKD').toLowerCase().replace(/\p{M}/gu, '');
}
