import type { Json, JsonObject } from '../core/json.js';
import { explain } from './explain.js';
import { asRefusal, invalid } from './faults.js';
import { findInexactIntegers } from './huge-numbers.js';
import type { ValueLimits } from './limits.js';
import { tooDeep } from './plain-json.js';
import { Shape } from './shape.js';
import { isContainer, nestsDeeper } from './values.js';

/** Takes a schema that `checkSchema` returned. The function it gives throws `INVALID_OUTPUT` or `TOO_LARGE`. */
export function compileOutput(schema: JsonObject | undefined): (output: Json, limits: ValueLimits) => void {
  const shape = Shape.of(schema ?? true);
  const hasIntegers = JSON.stringify(schema ?? {}).includes('"integer"');
  return (output, limits) => {
    try {
      if (nestsDeeper(output, limits.depth)) throw tooDeep('output', limits);
      if (!shape.accepts(output)) throw invalid('output', explain(shape, output));
      const inexact = hasIntegers && holdsHugeNumber(output) ? findInexactIntegers(shape, output, 'output') : [];
      if (inexact.length > 0) throw invalid('output', inexact);
    } catch (error) {
      throw asRefusal('output', error);
    } finally {
      shape.validator.forget();
    }
  };
}

function holdsHugeNumber(value: Json): boolean {
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  if (!isContainer(value)) return false;
  if (Array.isArray(value)) return value.some(holdsHugeNumber);
  for (const key in value) if (holdsHugeNumber(value[key] as Json)) return true;
  return false;
}
