import { DEFAULT_SETTINGS } from '../../../config/settings.js';
import type { Json, JsonObject } from '../../../core/json.js';
import { Repairer } from '../../../schema/repair.js';
import type { Shape } from '../../../schema/shape.js';
import { isContainer, put } from '../../../schema/values.js';

const REPAIR_STEPS = 1000;

/** Makes the conversions that lose nothing, and drops null from fields that may be absent. Changes only copies. */
export function convert(value: Json, shape: Shape): Json {
  if (shape.possible.length === 0) return value;
  if (!isContainer(value)) return convertScalar(value, shape);
  if (Array.isArray(value)) return value.map((item, index) => convert(item, shape.child(index)));
  const converted: JsonObject = {};
  for (const key in value) {
    const inner = value[key] as Json;
    const child = shape.child(key);
    if (inner !== null || shape.required.has(key) || child.accepts(null)) put(converted, key, convert(inner, child));
  }
  return converted;
}

export function convertScalar(value: Json, shape: Shape): Json {
  if (value === null || shape.accepts(value)) return value;
  if (typeof value !== 'string') {
    const text = JSON.stringify(value);
    return shape.accepts(text) ? text : value;
  }
  // JSON in a string is the call path's to read, under the operator's limits.
  if (/^\s*[[{]/.test(value)) return value;
  return new Repairer(DEFAULT_SETTINGS.limits, REPAIR_STEPS).repair(shape, value, false)?.value ?? value;
}
