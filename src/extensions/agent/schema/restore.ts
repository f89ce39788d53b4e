import { isObject, type Json, type JsonObject } from '../../../core/json.js';
import { inPlace, isSchema, itemsOf, mapOf, reachable, type Schema } from '../../../schema/keywords.js';
import { parseJson } from '../../../schema/parse-json.js';
import { exposeRounding } from '../../../schema/rounded-integers.js';
import { Shape } from '../../../schema/shape.js';
import { aliasesOf } from './aliases.js';

/**
 * Undoes what any export did to a schema: aliases become names again, and a null that can only mean "absent" goes.
 * What is malformed passes through, for the call path to refuse in its own words.
 */
export function createRestorer(schema: JsonObject): (written: unknown, maxDepth: number) => unknown {
  const root = Shape.of(schema);
  const names = new Map([...aliasesOf(schema)].map(([name, alias]) => [alias, name]));

  const restore = (schemas: Schema[], value: unknown, depthLeft: number): unknown => {
    if (typeof value !== 'object' || value === null || schemas.length === 0 || depthLeft < 0) return value;
    const possible = reachable(schemas, (each) => inPlace(each, schema, 'not')).filter(
      (each) => typeof each === 'object',
    );
    if (Array.isArray(value)) {
      const lists = possible.map(itemsOf);
      const schemasAt = (index: number): Schema[] =>
        lists.map(({ first, rest }) => first[index] ?? rest).filter(isSchema);
      return value.map((item, index) => restore(schemasAt(index), item, depthLeft - 1));
    }
    const shape = root.shapeOf(schemas);
    const fields = Object.entries(value).flatMap(([key, inner]: [string, unknown]) => {
      const original = names.get(key);
      const name =
        original !== undefined && shape.names.has(original) && !Object.hasOwn(value, original) ? original : key;
      const declared = possible.flatMap(({ properties }) =>
        Object.hasOwn(mapOf(properties), name) ? [mapOf(properties)[name] as Schema] : [],
      );
      if (inner === null && declared.length > 0 && !shape.required.has(name)) {
        const takesNull =
          shape.child(name).accepts(null) && declared.some((each) => root.shapeOf([each]).accepts(null));
        if (!takesNull) return [];
      }
      const others = (): Schema[] =>
        possible.flatMap((each) => (isObject(each.additionalProperties) ? [each.additionalProperties] : []));
      return [[name, restore(declared.length > 0 ? declared : others(), inner, depthLeft - 1)]];
    });
    return Object.fromEntries(fields);
  };

  return (written, maxDepth) => restore([schema], parseArguments(written) ?? written, maxDepth);
}

/** Undefined unless it is the JSON text of an object. */
export function parseArguments(written: unknown): JsonObject | undefined {
  if (typeof written !== 'string') return undefined;
  try {
    const value = parseJson(exposeRounding(written)) as Json;
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
