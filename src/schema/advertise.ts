import type { Json, JsonObject } from '../core/json.js';
import { cached } from '../core/maps.js';
import { asserts, choicesOf, everySchema, mapOf, pointerSteps, resolveRef, type Schema, valueAt } from './keywords.js';
import { pointer } from './references.js';
import { Shape } from './shape.js';
import { canonical, clip, put } from './values.js';

/** Model providers refuse a whole tool list over one of these at a root. */
const FLATTENED = '$ref allOf anyOf oneOf not if then else enum const dependentSchemas dependencies'.split(' ');

/** What models are shown: a plain object that allows at least what `schema` does. Calls are held to `schema` itself. */
export function advertisedInputSchema(schema: JsonObject): JsonObject {
  const flat = FLATTENED.some((keyword) => keyword in schema) ? flatten(schema) : schema;
  // MCP wants each property's schema to be an object.
  const properties = Object.entries(mapOf(flat.properties)).flatMap(([name, field]) =>
    field === false ? [] : [[name, field === true ? {} : field]],
  );
  return keepReferences({ ...flat, type: 'object', properties: Object.fromEntries(properties) as JsonObject }, schema);
}

function flatten(schema: JsonObject): JsonObject {
  const shape = Shape.of(schema);
  const flat = Object.fromEntries(Object.entries(schema).filter(([keyword]) => !asserts(keyword)));
  flat.properties = Object.fromEntries([...shape.names].map((name) => [name, fieldSchema(shape, name)]));
  const required = requiredOf(shape, new Map());
  if (required.length > 0) flat.required = required;
  const patterns = shape.possible.flatMap((each) => Object.entries(mapOf(each.patternProperties)));
  if (patterns.length > 0) flat.patternProperties = Object.fromEntries(patterns);
  const others = shape.parts
    .map((part) => part.additionalProperties ?? part.unevaluatedProperties)
    .find((each) => each !== undefined);
  if (others !== undefined) flat.additionalProperties = others;
  const notes = [shape.parts.find((part) => typeof part.description === 'string')?.description as string | undefined];
  for (const { branches, exclusive } of shape.unions) {
    const forms = branches.map((branch) =>
      [...branch.required].filter((name) => !required.includes(name)).join(' and '),
    );
    if (forms.every(Boolean))
      notes.push(clip(`Give ${exclusive ? 'exactly' : 'at least'} one of: ${forms.join('; ')}.`, 500));
  }
  if (notes.some(Boolean)) flat.description = notes.filter(Boolean).join(' ');
  return flat;
}

function fieldSchema(shape: Shape, name: string): Schema {
  const declaredIn = (schemas: JsonObject[]): Schema[] => {
    const fields = schemas.flatMap(({ properties }) =>
      Object.hasOwn(mapOf(properties), name) ? [mapOf(properties)[name] as Schema] : [],
    );
    return [...new Map(fields.map((field) => [canonical(field), field])).values()];
  };
  const always = declaredIn(shape.parts);
  if (always.length > 0) return always.length === 1 ? (always[0] as Schema) : { allOf: always };
  const forms = declaredIn(shape.possible).filter((form) => form !== false);
  if (forms.length < 2) return forms[0] ?? {};
  const choices = forms.map((form) => choicesOf(mapOf<Json>(form)));
  if (!choices.every((each) => each?.every((choice) => typeof choice === 'string'))) return { anyOf: forms };
  return { type: 'string', enum: [...new Set(choices.flat() as string[])] };
}

/** The names that every branch requires. */
function requiredOf(shape: Shape, known: Map<Shape, string[]>): string[] {
  return cached(known, shape, () => {
    const shared = shape.unions.flatMap(({ branches }) => {
      const [first = [], ...others] = branches
        .filter((branch) => branch.admitsType({}))
        .map((branch) => requiredOf(branch, known));
      return first.filter((name) => others.every((names) => names.includes(name)));
    });
    return [...new Set([...shape.required, ...shared])];
  });
}

/** Where a reference pointed into something that flattening changed, its target moves under `$defs`. */
function keepReferences(flat: JsonObject, original: JsonObject): JsonObject {
  const refs = everySchema(original, original).flatMap(({ $ref }) => (typeof $ref === 'string' ? [$ref] : []));
  const lost = (ref: string): boolean =>
    canonical(valueAt(flat, pointerSteps(ref)) ?? null) !== canonical(resolveRef(original, ref));
  const moved = [...new Set(refs)].filter(lost);
  if (moved.length === 0) return flat;
  const defs: JsonObject = { ...mapOf(flat.$defs) };
  const renamed = new Map<string, string>();
  for (const ref of moved) {
    let name = pointerSteps(ref).join('_') || 'input';
    while (Object.hasOwn(defs, name)) name += '_';
    const target = resolveRef(original, ref);
    const { $id: _id, $schema: _dialect, $defs: _defs, definitions: _definitions, ...rest } = mapOf<Json>(target);
    put(defs, name, target === original ? rest : target);
    renamed.set(ref, pointer(['$defs', name]));
  }
  const repoint = (key: string, value: unknown): unknown => (key === '$ref' && renamed.get(value as string)) || value;
  return JSON.parse(JSON.stringify({ ...flat, $defs: defs }, repoint)) as JsonObject;
}
