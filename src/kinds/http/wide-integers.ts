import type { Json, JsonObject } from '../../core/json.js';
import type { Shape } from '../../schema/shape.js';
import { isContainer } from '../../schema/values.js';
import { DIGITS, markDigits } from './template/digits.js';

const LONG_DIGITS = new RegExp(DIGITS.signed);

export function takesWideIntegers(schema: JsonObject): boolean {
  const text = JSON.stringify(schema);
  return Object.values(DIGITS).some((pattern) => text.includes(pattern));
}

/** A copy of a valid value, with the strings that stand for integers marked. What holds no long digits is shared. */
export function markWideIntegers(shape: Shape, value: Json): Json {
  if (shape.parts.length === 0 || !holdsLongDigits(value)) return value;
  const applying = shapesFor(shape, value);
  if (typeof value === 'string') return applying.some(({ parts }) => parts.some(isWide)) ? markDigits(value) : value;
  const inner = (item: Json, key: string | number): Json =>
    markWideIntegers(shape.shapeOf(applying.flatMap((each) => each.child(key).parts)), item);
  if (Array.isArray(value)) return value.map(inner);
  return Object.fromEntries(Object.entries(value as JsonObject).map(([key, item]) => [key, inner(item, key)]));
}

function holdsLongDigits(value: Json): boolean {
  if (typeof value === 'string') return LONG_DIGITS.test(value);
  return isContainer(value) && Object.values(value).some(holdsLongDigits);
}

function isWide({ type, pattern }: JsonObject): boolean {
  return Array.isArray(type) && (pattern === DIGITS.signed || pattern === DIGITS.positive);
}

/** Where a union takes the string as a string too, it stays one. */
function shapesFor(shape: Shape, value: Json): Shape[] {
  if (!shape.branching) return [shape];
  const chosen = shape.unions.flatMap(({ branches }) => {
    const fitting = branches.filter((branch) => branch.accepts(value));
    const plain = typeof value === 'string' ? fitting.filter(({ possible }) => !possible.some(isWide)) : [];
    return plain.length > 0 ? plain : fitting;
  });
  return [shape, ...[...chosen, ...shape.consequences(value)].flatMap((each) => shapesFor(each, value))];
}
