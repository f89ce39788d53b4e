import type { Json, JsonObject } from '../../core/json.js';
import { inPlace, listOf } from '../../schema/keywords.js';
import { TYPE_TESTS } from '../../schema/values.js';
import { asText } from './document.js';
import { isRounded } from './integers.js';

export function forOutput(schema: JsonObject, written: JsonObject): JsonObject {
  // These two narrow what their neighbours apply to.
  if (written.prefixItems) delete schema.items;
  if (written.patternProperties) delete schema.additionalProperties;
  if (schema.type === undefined) return schema;
  const types = [schema.type].flat();
  const wide = /int64/.test(asText(written.format)) && (types.includes('integer') || types.includes('number'));
  return { ...schema, type: [...new Set([...types, ...(wide ? ['string'] : []), 'null'])] };
}

export function orNull(schema: JsonObject): JsonObject {
  if (['$ref', 'allOf', 'anyOf', 'const'].some((keyword) => keyword in schema)) {
    const { description, ...rest } = schema;
    return { ...(description && { description }), anyOf: [rest, { type: 'null' }] };
  }
  if (schema.type) schema.type = [...new Set([schema.type, 'null'].flat())];
  if (schema.enum) schema.enum = [...new Set([...listOf<Json>(schema.enum), null])];
  return schema;
}

/** Some documents quote their bounds. */
export function numberIn(written: Json): number | undefined {
  const number =
    typeof written === 'string' && /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i.test(written.trim()) ? Number(written) : written;
  return typeof number === 'number' && !isRounded(number) ? number : undefined;
}

export function typesIn(written: Json): Json | undefined {
  const types = [written].flat().map((type) => (type === null ? 'null' : asText(type).toLowerCase()));
  if (types.length === 0 || !types.every((type) => Object.hasOwn(TYPE_TESTS, type))) return undefined;
  return types.length === 1 ? types[0] : types;
}

/** A parent that lists its children, which in turn extend it, would be checked for ever. */
export function cutLoops(root: JsonObject, defs: JsonObject[]): void {
  const states = new Map<JsonObject, 'open' | 'done'>();
  const visit = (schema: JsonObject): void => {
    if (states.has(schema)) return;
    states.set(schema, 'open');
    for (const next of inPlace(schema, root)) {
      if (typeof next === 'boolean') continue;
      if (states.get(next) === 'open') delete schema.$ref;
      else visit(next);
    }
    states.set(schema, 'done');
  };
  defs.forEach(visit);
}
