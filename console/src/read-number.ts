import { t } from './words.js';

const PLAIN = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const GROUPED = /^[+-]?[1-9]\d{0,2}([, _'])\d{3}(\1\d{3})*(\.\d+)?$/;
/** In much of the world, this comma is the decimal mark. */
const ONE_COMMA = /^[+-]?\d+,\d+$/;
/** From 2^53 up, the server takes a `number` only with so few digits that nobody can have meant it as an id. */
const MAX_LARGE_DIGITS = 9;

/** A number as people type one. Throws an error that names the field. */
export function readNumber(typed: string, field: string, { whole }: { whole: boolean }): number {
  // Turns full-width digits and no-break spaces into plain ones.
  const given = typed.normalize('NFKC').trim().replace('−', '-');
  const grouped = GROUPED.test(given);
  if (!whole && ONE_COMMA.test(given)) {
    const readings = { joined: given.replace(',', ''), decimal: given.replace(',', '.') };
    throw new Error(
      t('{field}: the comma can be read in two ways. Write {joined} or {decimal}.', { field, ...readings }),
    );
  }
  const text = grouped ? given.replace(/[, _']/g, '') : given;
  const value = Number(text);
  if (whole && !(PLAIN.test(text) && value % 1 === 0) && Math.abs(value) !== Infinity)
    throw new Error(t('{field} must be a whole number, such as 1500.', { field }));
  if (!PLAIN.test(text)) throw new Error(t('{field} must be a number, such as 1500 or 2.5.', { field }));
  const digits = text.replace(/e.*|\D/gi, '').replace(/^0+|0+$/g, '').length;
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER && (whole || digits > MAX_LARGE_DIGITS || !Number.isFinite(value)))
    throw new Error(t('{field} is too large for a number, and would be rounded.', { field }));
  return value;
}
