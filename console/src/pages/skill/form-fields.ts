import type { Json, JsonObject } from '../../../../src/core/json.js';

/** Deeper objects are typed as JSON, unless they hold a file. */
const MAX_DEPTH = 3;
const MAX_DEPTH_TO_FILE = 8;
/** References let a short schema unfold into millions. Past this, an object is typed as JSON. */
const MAX_NESTED_FIELDS = 300;
const MAX_WRAPPERS = 8;

/** One value of a schema, as a form asks for it. */
export interface FormField {
  name: string;
  /** The names from the root down. A list's item is `name[]`. */
  path: string[];
  key: string;
  /** `loose` takes plain text or JSON, and `json` is for whatever has no plainer control. */
  control: 'text' | 'number' | 'choice' | 'file' | 'files' | 'group' | 'list' | 'loose' | 'json';
  /** Without `null`. Empty where the schema takes any. */
  types: string[];
  /** The types as people read them. */
  type: string;
  required: boolean;
  nullable: boolean;
  holdsFile: boolean;
  description: string | undefined;
  default: Json | undefined;
  choices: Json[];
  /** A group's properties, or the one field that describes each item of a list. */
  children: FormField[];
}

interface Walk {
  root: JsonObject;
  fieldsLeft: number;
}

interface Place {
  path: string[];
  required: boolean;
  depth: number;
}

export function formOf(root: JsonObject): FormField {
  return fieldOf({ root, fieldsLeft: Number.POSITIVE_INFINITY }, root, { path: [], required: true, depth: 0 });
}

export function fieldsOf(root: JsonObject): FormField[] {
  return formOf(root).children;
}

/** Whether any part of the schema is marked as a password, or as not to be read back. */
export function holdsSecret(root: JsonObject): boolean {
  return mentions(root, root, ({ format, writeOnly }) => format === 'password' || writeOnly === true);
}

export function objectOf<Value>(value: Value | undefined): Record<string, Value> {
  return typeof value === 'object' && value !== null && !Array.isArray(value) ? (value as Record<string, Value>) : {};
}

function fieldOf(walk: Walk, given: Json, place: Place): FormField {
  const { path, required, depth } = place;
  const { schema, nullable } = unwrap(walk.root, objectOf(given));
  const branches = branchesOf(schema).map((branch) => unwrap(walk.root, branch).schema);
  const options = schema.type === undefined && branches.length > 0 ? branches : [schema];
  const types = options.every((option) => typesOf(option).length > 0) ? [...new Set(options.flatMap(typesOf))] : [];
  const listed = options.map(choicesOf);
  const choices = listed.every((some) => some.length > 0) ? listed.flat() : [];
  const holdsFile = mentions(walk.root, schema, ({ format }) => format === 'file');
  const children =
    depth < (holdsFile ? MAX_DEPTH_TO_FILE : MAX_DEPTH) ? childrenOf(walk, schema, place, holdsFile) : [];
  const description = typeof schema.description === 'string' ? schema.description : undefined;
  const naming = { name: path.at(-1) ?? '', path, key: JSON.stringify(path), type: types.join(' | ') };
  const field = {
    ...naming,
    types,
    required,
    nullable,
    holdsFile,
    description,
    default: schema.default,
    choices,
    children,
  };
  return { ...field, control: controlOf(field, schema) };
}

function childrenOf(walk: Walk, schema: JsonObject, { path, depth }: Place, holdsFile: boolean): FormField[] {
  const properties = Object.entries(objectOf(schema.properties));
  walk.fieldsLeft = depth === 0 ? MAX_NESTED_FIELDS : walk.fieldsLeft - properties.length;
  if (walk.fieldsLeft < 0) return [];
  if (holdsFile && typesOf(schema).join() === 'array' && !schema.prefixItems && !Array.isArray(schema.items))
    return [
      fieldOf(walk, schema.items ?? {}, {
        path: [...path.slice(0, -1), `${path.at(-1) ?? ''}[]`],
        required: true,
        depth: depth + 1,
      }),
    ];
  const required = Array.isArray(schema.required) ? schema.required : [];
  return properties.map(([name, property]) =>
    fieldOf(walk, property, { path: [...path, name], required: required.includes(name), depth: depth + 1 }),
  );
}

function controlOf(
  { type, types, choices, children }: Omit<FormField, 'control'>,
  schema: JsonObject,
): FormField['control'] {
  if (choices.length > 0) return 'choice';
  if (children.length > 0) return type !== 'array' ? 'group' : children[0]?.control === 'file' ? 'files' : 'list';
  if (type === 'string') return schema.format === 'file' ? 'file' : 'text';
  if (types.length === 0 || types.includes('string')) return 'loose';
  return types.every((one) => one === 'number' || one === 'integer') ? 'number' : 'json';
}

/** Looks through what only wraps one schema: a reference, an `allOf` of one, and a union with null. */
function unwrap(root: JsonObject, given: JsonObject): { schema: JsonObject; nullable: boolean } {
  let schema = given;
  let nullable = false;
  for (let step = 0; step < MAX_WRAPPERS; step++) {
    const { $ref, allOf, anyOf, oneOf, ...rest } = schema;
    nullable ||= schema.nullable === true || [schema, ...[anyOf ?? oneOf].flat().map(objectOf)].some(takesNull);
    const inner = $ref ? [targetOf(root, $ref)] : Array.isArray(allOf) ? allOf.map(objectOf) : branchesOf(schema);
    if (inner.length !== 1) break;
    schema = { ...inner[0], ...rest } as JsonObject;
  }
  return { schema, nullable };
}

/** A union's branches, but for null and for the `{not: {}}` that stands for "left out" in zod's schemas. */
function branchesOf({ anyOf, oneOf }: JsonObject): JsonObject[] {
  const union = anyOf ?? oneOf;
  return (Array.isArray(union) ? union : [])
    .map((branch) => objectOf<Json>(branch))
    .filter((branch) => branch.type !== 'null' && JSON.stringify(branch) !== '{"not":{}}');
}

function takesNull({ type }: Record<string, unknown>): boolean {
  return [type].flat().includes('null');
}

function typesOf({ type }: JsonObject): string[] {
  return [type].flat().filter((one): one is string => typeof one === 'string' && one !== 'null');
}

function choicesOf(schema: JsonObject): Json[] {
  if (Array.isArray(schema.enum)) return schema.enum;
  if (schema.const !== undefined) return [schema.const];
  return typesOf(schema).join() === 'boolean' ? [true, false] : [];
}

function mentions(root: JsonObject, start: JsonObject, test: (schema: JsonObject) => boolean): boolean {
  const reached = new Set<Json>([start]);
  for (const node of reached) {
    const schema = objectOf<Json>(node);
    if (test(schema)) return true;
    for (const part of Object.values(node as object) as Json[]) if (part && typeof part === 'object') reached.add(part);
    if (schema.$ref) reached.add(targetOf(root, schema.$ref));
  }
  return false;
}

function targetOf(root: JsonObject, ref: Json): JsonObject {
  if (typeof ref !== 'string' || !/^#(\/|$)/.test(ref)) return {};
  return ref
    .split('/')
    .slice(1)
    .reduce((node, name) => objectOf<Json>(node[name]), root);
}
