import type { Json, JsonObject } from '../../core/json.js';
import { DIGITS } from '../../kinds/http/template/digits.js';
import { asText } from './document.js';

/** Lets a number that may pass 2^53 be given as a string. Shorter digits are read as a number, so its bounds hold. */
export function allowDigits(schema: JsonObject): void {
  const types = [schema.type ?? []].flat();
  if (types.includes('string') || !(types.includes('integer') || types.includes('number'))) return;
  const bounded = (schema.maximum ?? schema.exclusiveMaximum ?? schema.enum ?? schema.const) !== undefined;
  if (bounded || /^(u?int(8|16|32)|float|double)$/.test(asText(schema.format))) return;
  schema.type = [...types, 'string'];
  schema.pattern = (schema.minimum ?? schema.exclusiveMinimum) === undefined ? DIGITS.signed : DIGITS.positive;
}

export function isRounded(value: Json): boolean {
  return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
}
