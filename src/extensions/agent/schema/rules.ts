import type { Json } from '../../../core/json.js';

/** What one provider takes in a tool's schema. */
export interface SchemaRules {
  /** Parameters with other names are renamed. */
  names?: RegExp;
  /** Whether a keyword may stay. One that may not is told in the description. */
  keeps(keyword: string, value: Json): boolean;
  /** Whether a schema may refer to itself. */
  recursion: boolean;
  /** Every object is closed and every value typed. Under `all-required`, null stands for an absent field. */
  strict?: 'closed' | 'all-required';
}

export const PORTABLE_NAME = /^[a-zA-Z_]\w{0,63}$/;

const STRICT_FORMATS = 'date-time date time duration email hostname ipv4 ipv6 uuid'.split(' ');
const OPENAI_STRICT_KEEPS = 'enum minimum maximum pattern minItems maxItems'.split(' ');
const GEMINI_KEEPS = 'minimum maximum minLength maxLength pattern minItems maxItems'.split(' ');
const LOOKAROUND_OR_BACKREFERENCE = /\(\?<?[=!]|\\[1-9kbB]/;

export const OPENAI: SchemaRules = { keeps: (keyword, value) => !hasUnicodeClass(keyword, value), recursion: true };

export const OPENAI_STRICT: SchemaRules = {
  keeps: (keyword, value) =>
    keyword === 'format'
      ? STRICT_FORMATS.includes(value as string)
      : OPENAI_STRICT_KEEPS.includes(keyword) && !isHardPattern(keyword, value) && !hasUnicodeClass(keyword, value),
  recursion: true,
  strict: 'all-required',
};

export const ANTHROPIC: SchemaRules = { ...OPENAI, keeps: () => true, names: /^[\w.-]{1,64}$/ };

export const ANTHROPIC_STRICT: SchemaRules = {
  ...ANTHROPIC,
  keeps(keyword, value) {
    if (keyword === 'format') return value === 'uri' || STRICT_FORMATS.includes(value as string);
    if (keyword === 'minItems') return value === 0 || value === 1;
    return keyword === 'enum' || (keyword === 'pattern' && !isHardPattern(keyword, value));
  },
  recursion: false,
  strict: 'closed',
};

/** The narrowest of the rules that are not strict, so it also serves where the provider is unknown. */
export const GEMINI: SchemaRules = {
  names: PORTABLE_NAME,
  keeps: (keyword, value) =>
    keyword === 'enum'
      ? (value as Json[]).every((choice) => typeof choice === 'string')
      : GEMINI_KEEPS.includes(keyword),
  recursion: false,
};

/** OpenAI is reported to refuse a whole request over `\p{L}`. */
function hasUnicodeClass(keyword: string, value: Json): boolean {
  return keyword === 'pattern' && /\\p\{/i.test(value as string);
}

function isHardPattern(keyword: string, value: Json): boolean {
  return keyword === 'pattern' && LOOKAROUND_OR_BACKREFERENCE.test(value as string);
}
