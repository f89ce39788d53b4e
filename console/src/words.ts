import { CHINESE } from './chinese.js';
import { language } from './preferences.js';

/** The English text is the key, so one without a translation does not compile. */
export type Phrase = keyof typeof CHINESE;

export function t(phrase: Phrase, values: Record<string, string | number> = {}): string {
  const text: string = language() === 'en' ? phrase : CHINESE[phrase];
  return text.replace(/\{(\w+)\}/g, (mark, name: string) => String(values[name] ?? mark));
}
