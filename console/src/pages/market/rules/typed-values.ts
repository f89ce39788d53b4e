import type { Json } from '../../../../../src/core/json.js';
import { parseJson } from '../../../parse-json.js';
import { readNumber } from '../../../read-number.js';
import { t } from '../../../words.js';
import { type Column, choicesOf, type Item, isNumeric } from './draft.js';

/** Throws what to show at the field. */
export function readValue(column: Column, typed: string): Json {
  const text = typed.trim();
  const choices = choicesOf(column);
  if (text === '') throw new Error(choices ? t('Choose one.') : t('Fill this in.'));
  if (choices && !choices.includes(text)) throw new Error(t('"{text}" is not one of the choices.', { text }));
  if (column.type === 'json') return parseJson(text, 'JSON');
  if (column.type === 'boolean') return text === 'true';
  return isNumeric(column) ? readNumber(text, column.name, { whole: column.type === 'integer' }) : text;
}

/** A number as it will be read, so that its author sees that. Anything else stays as it is. With `whole`, "1,500" is 1500. */
export function tidyNumber(typed: string, whole = false): string {
  try {
    return String(readNumber(typed, '', { whole }));
  } catch {
    return typed;
  }
}

/** The values that one item of a list may have been meant as. Undefined where it is plainly one. */
export function partsOf({ text, single }: Item, numeric: boolean): string[] | undefined {
  if (single) return undefined;
  const cut = (whole: string, at: RegExp): string[] => whole.split(at).flatMap((part) => part.trim() || []);
  if (!numeric) return /[,;，；、]/.test(text) ? cut(text, /[,;，；、]/) : undefined;
  // In "1,500, 9,999" the stronger separator parts the values, and the other their thousands.
  const plain = text.normalize('NFKC').trim();
  const separator = [/,\s|[;、]/, /，/, /\s/, /,/].find((one) => one.test(plain) || one.test(text.trim()));
  if (!separator) return undefined;
  return cut(separator.test(plain) ? plain : text, separator).map(asOneNumber);
}

/** For a reading that the author is shown, and confirms. */
export function asOneNumber(typed: string): string {
  return tidyNumber(tidyNumber(typed, true));
}
