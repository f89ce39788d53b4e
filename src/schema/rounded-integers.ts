import { LONG_DIGITS } from './exact-json.js';
import { looksLikeQuantity } from './huge-numbers.js';
import { endOfString } from './parse-json.js';
import { significantDigits } from './values.js';

const LONG_INTEGER = /(?<![\d.eE+])\d{16,309}(?:\.0+)?(?![\d.eE])/g;
/** `findInexactIntegers` refuses this under every schema. */
const REFUSED = '9007199254740993';

/**
 * For JSON text that holds an input. Once parsed, 100000000000000000000001 cannot be told from the quantity 1e23, so
 * the first such integer gives way to one that validation refuses, at the same place. Other text is returned as it is.
 */
export function exposeRounding(text: string): string {
  if (!LONG_DIGITS.test(text)) return text;
  let quote = text.indexOf('"');
  let stringEnd = -1;
  for (const { 0: token, index } of text.matchAll(LONG_INTEGER)) {
    while (quote !== -1 && quote < index) {
      stringEnd = endOfString(text, quote);
      quote = text.indexOf('"', stringEnd + 1);
    }
    if (index < stringEnd) continue;
    const value = Number(token);
    if (looksLikeQuantity(value) && significantDigits(token) !== significantDigits(String(value))) {
      return text.slice(0, index) + REFUSED + text.slice(index + token.length);
    }
  }
  return text;
}
