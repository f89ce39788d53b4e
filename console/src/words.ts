import { ACCESS } from './chinese/access.js';
import { CALLS } from './chinese/calls.js';
import { COMMON } from './chinese/common.js';
import { MARKET } from './chinese/market.js';
import { SKILLS } from './chinese/skills.js';
import { language } from './preferences.js';

/** Every phrase of the console, in simplified Chinese, by its English text. */
const CHINESE = { ...COMMON, ...SKILLS, ...CALLS, ...ACCESS, ...MARKET };

/** The English text is the key, so one without a translation does not compile. */
export type Phrase = keyof typeof CHINESE;

export function t(phrase: Phrase, values: Record<string, string | number> = {}): string {
  const text: string = language() === 'en' ? phrase : CHINESE[phrase];
  return text.replace(/\{(\w+)\}/g, (mark, name: string) => String(values[name] ?? mark));
}
