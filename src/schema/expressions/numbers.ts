import type { Json } from '../../core/json.js';

const DECIMAL = /^\s*([-+]?)(\d*)\.?(\d*)(?:e([-+]?\d{1,3}))?\s*$/i;
const MAX_DECIMAL_CHARS = 400;

export function isDecimal(value: Json | undefined): value is string {
  return (
    typeof value === 'string' &&
    value.length <= MAX_DECIMAL_CHARS &&
    /^\s*[-+]?\.?\d/.test(value) &&
    DECIMAL.test(value)
  );
}

/** -1, 0 or 1, for finite numbers and text that `isDecimal`. No digit of the text is lost. */
export function compareNumbers(left: string | number, right: string | number): number {
  const [a, b] = [scaled(String(left)), scaled(String(right))];
  const least = Math.min(a.exponent, b.exponent);
  const difference = a.digits * 10n ** BigInt(a.exponent - least) - b.digits * 10n ** BigInt(b.exponent - least);
  return Math.sign(Number(difference));
}

/** JMESPath finds text unequal to any number, and neither above nor below it, which would skip a step in silence. */
export function compareMixed(operator: string, left: Json, right: Json): boolean | undefined {
  const ordering = operator !== 'EQ' && operator !== 'NE';
  if (left === null || right === null || (typeof left === typeof right && (typeof left === 'number' || !ordering))) {
    return undefined;
  }
  if (!isNumeric(left) || !isNumeric(right)) {
    if (ordering) throw new Error('<, <=, > and >= need numbers, or text that holds one, such as "250.00"');
    return undefined;
  }
  const order = compareNumbers(left, right);
  return { EQ: order === 0, NE: order !== 0, GT: order > 0, GTE: order >= 0, LT: order < 0, LTE: order <= 0 }[operator];
}

export function refuseInexact(result: Json | undefined): void {
  if (typeof result !== 'number' || !Number.isFinite(result) || Math.abs(result) <= Number.MAX_SAFE_INTEGER) return;
  throw new Error('a number beyond 2^53 would lose digits. Keep it as text, or move the arithmetic into a skill');
}

/** The first integer between backticks that a number cannot hold. */
export function inexactLiteral(source: string): string | undefined {
  const quoted = source.match(/'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`(?:\\.|[^`\\])*`/gs) ?? [];
  return quoted
    .flatMap((text) => (text.startsWith('`') && text.match(/"(?:\\.|[^"\\])*"|-?\d[\d.e+-]*/gi)) || [])
    .find((token) => /^-?\d+(\.\d+)?$/.test(token) && Math.abs(Number(token)) > Number.MAX_SAFE_INTEGER);
}

function isNumeric(value: Json): value is string | number {
  return typeof value === 'number' || isDecimal(value);
}

function scaled(text: string): { digits: bigint; exponent: number } {
  const [, sign = '', whole = '', fraction = '', exponent = '0'] = DECIMAL.exec(text) ?? [];
  return { digits: BigInt(`${sign}0${whole}${fraction}`), exponent: Number(exponent) - fraction.length };
}
