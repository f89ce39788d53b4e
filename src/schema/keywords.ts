import { isObject, type Json, type JsonObject } from '../core/json.js';

export type Schema = JsonObject | boolean;
export type Path = (string | number)[];

export interface SchemaProblem {
  severity: 'error' | 'warning';
  path: Path;
  message: string;
  fix?: string;
}

const KEYWORDS_BY_KIND = {
  schema:
    'items additionalItems unevaluatedItems contains additionalProperties unevaluatedProperties propertyNames not if then else',
  list: 'allOf anyOf oneOf prefixItems',
  map: 'properties patternProperties dependentSchemas dependencies $defs definitions',
  number: 'minimum maximum exclusiveMinimum exclusiveMaximum multipleOf',
  count: 'minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties',
  text: '$ref $dynamicRef pattern format',
  other: 'type enum const required dependentRequired uniqueItems',
  note: '$schema $id $anchor $dynamicAnchor $comment $vocabulary title description default examples example deprecated readOnly writeOnly contentEncoding contentMediaType contentSchema discriminator',
};

/** What each keyword of either dialect takes. */
export const KEYWORDS: ReadonlyMap<string, keyof typeof KEYWORDS_BY_KIND> = new Map(
  Object.entries(KEYWORDS_BY_KIND).flatMap(([kind, names]) =>
    names.split(' ').map((name) => [name, kind as keyof typeof KEYWORDS_BY_KIND] as const),
  ),
);

/** Keywords whose schemas apply to the value itself, not to something inside it. */
const IN_PLACE = new Set('allOf anyOf oneOf not if then else dependentSchemas dependencies'.split(' '));

/** Whether a keyword can make a value invalid. */
export function asserts(keyword: string): boolean {
  return (KEYWORDS.get(keyword) ?? 'note') !== 'note' && keyword !== '$defs' && keyword !== 'definitions';
}

export function isSchema(value: unknown): value is Schema {
  return typeof value === 'boolean' || isObject(value);
}

/** The schemas directly inside `schema`, each with the way to it. */
export function subschemas(schema: JsonObject): [Path, Schema][] {
  return Object.entries(schema)
    .flatMap(([keyword, value]): [Path, Json][] => {
      const kind = KEYWORDS.get(keyword);
      if (kind === 'map') return Object.entries(mapOf(value)).map(([name, inner]) => [[keyword, name], inner]);
      if (kind !== 'schema' && kind !== 'list') return [];
      return Array.isArray(value) ? value.map((inner, index) => [[keyword, index], inner]) : [[[keyword], value]];
    })
    .filter((entry): entry is [Path, Schema] => isSchema(entry[1]));
}

/** The schemas that `schema` applies to the same value, through `$ref` too, but for those under `except`. */
export function inPlace(schema: JsonObject, root: Schema, except?: string): Schema[] {
  const inner = subschemas(schema)
    .filter(([[keyword]]) => keyword !== except && IN_PLACE.has(keyword as string))
    .map(([, each]) => each);
  return typeof schema.$ref === 'string' ? [resolveRef(root, schema.$ref), ...inner] : inner;
}

/** `starts` and all that `next` leads to from them, once each. */
export function reachable(starts: readonly Schema[], next: (schema: JsonObject) => Schema[]): Schema[] {
  const found = new Set(starts);
  for (const schema of found) if (typeof schema === 'object') for (const each of next(schema)) found.add(each);
  return [...found];
}

/** Every schema that may apply to a value of `schema`, or to something inside that value. */
export function everySchema(schema: Schema, root: Schema): JsonObject[] {
  return reachable([schema], (each) => [
    ...subschemas(each).flatMap(([[keyword], inner]) => (asserts(keyword as string) ? [inner] : [])),
    ...(typeof each.$ref === 'string' ? [resolveRef(root, each.$ref)] : []),
  ]).filter((each) => typeof each === 'object');
}

/** After `checkSchema`, every `$ref` is a pointer from the root, and leads to a schema. */
export function resolveRef(root: Schema, ref: string): Schema {
  const target = valueAt(root, pointerSteps(ref));
  if (!ref.startsWith('#') || !isSchema(target)) throw new Error(`The reference ${ref} leads to no schema.`);
  return target;
}

export function pointerSteps(fragment: string): string[] {
  return decodeURIComponent(fragment)
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

export function valueAt(root: Json, path: Path): Json | undefined {
  let value: Json | undefined = root;
  for (const step of path) {
    if (typeof value !== 'object' || value === null || !Object.hasOwn(value, step)) return undefined;
    value = (value as JsonObject)[step];
  }
  return value;
}

export function mapOf<Value = Schema>(value: Json | undefined): Record<string, Value> {
  return (isObject(value) ? value : {}) as Record<string, Value>;
}

export function listOf<Item = Schema>(value: Json | undefined): Item[] {
  return (Array.isArray(value) ? value : []) as Item[];
}

export function typesOf(schema: JsonObject): string[] | undefined {
  return typeof schema.type === 'string' ? [schema.type] : (schema.type as string[] | undefined);
}

/** The values that `const` or `enum` allows. */
export function choicesOf(schema: JsonObject): Json[] | undefined {
  return schema.const === undefined ? (schema.enum as Json[] | undefined) : [schema.const];
}

/** The schemas of an array's first items and of the rest, as either dialect writes them. */
export function itemsOf(schema: JsonObject): { first: Schema[]; rest: Schema | undefined } {
  return Array.isArray(schema.items)
    ? { first: listOf(schema.items), rest: schema.additionalItems as Schema | undefined }
    : { first: listOf(schema.prefixItems), rest: schema.items as Schema | undefined };
}
