import { isObject, type Json, type JsonObject } from '../core/json.js';
import { nearest } from '../core/nearest.js';
import { unquoteNumber } from '../core/typed-text.js';
import { asserts, isSchema, KEYWORDS, listOf, mapOf, type Path, type SchemaProblem } from './keywords.js';
import { show, TYPE_TESTS } from './values.js';

const TYPE_ALIASES = new Map(
  Object.entries({
    object: 'dict map hashmap',
    array: 'list tuple arraylist',
    string: 'str text',
    number: 'float double decimal',
    integer: 'int long',
    boolean: 'bool',
    null: 'none nonetype',
  }).flatMap(([type, aliases]) => [type, ...aliases.split(' ')].map((alias) => [alias, type] as const)),
);
const NOT_IN_DRAFT_07 =
  'prefixItems unevaluatedItems unevaluatedProperties dependentRequired dependentSchemas minContains maxContains $dynamicRef'.split(
    ' ',
  );

export type Report = (severity: SchemaProblem['severity'], path: Path, message: string, fix?: string) => void;

/** Rewrites one schema's keywords in place where their meaning is clear, and reports those that are invalid. */
export function normalise(schema: JsonObject, draft07: boolean, report: Report): void {
  normaliseType(schema, report);
  for (const [keyword, value] of Object.entries(schema)) {
    const kind = KEYWORDS.get(keyword);
    if (kind === 'number' || kind === 'count') schema[keyword] = unquoteNumber(value);
  }
  normaliseOlderForms(schema, report);
  normaliseDialect(schema, draft07, report);
  for (const [keyword, value] of Object.entries(schema)) {
    if (KEYWORDS.has(keyword)) {
      const needed = unmetNeed(keyword, value, draft07);
      if (needed) report('error', [keyword], `${keyword} must be ${needed}, but is ${show(value)}.`);
    } else if (!keyword.startsWith('x-')) {
      const near = /^(min|max)$/.test(keyword)
        ? `${keyword}imum`
        : nearest(keyword, KEYWORDS.keys()).find(({ length }) => Math.abs(length - keyword.length) < 4);
      const message = `${show(keyword)} is not a JSON Schema keyword, so it has no effect.`;
      if (near) report('warning', [keyword], message, `Did you mean "${near}"?`);
    }
  }
  for (const [path, value] of entriesOf(schema)) {
    if (isSchema(value) || (path[0] === 'dependencies' && isNames(value))) continue;
    const fix = `Write it as {type: ${(typeof value === 'string' && TYPE_ALIASES.get(value)) || 'string'}}, or {} for any value.`;
    report('error', path, `${path.join('.')} must be a schema, but is ${show(value)}.`, fix);
  }
}

function normaliseType(schema: JsonObject, report: Report): void {
  if (schema.type === undefined) return;
  const written = Array.isArray(schema.type) ? schema.type : [schema.type];
  if (written.some((type) => typeof type === 'string' && type.toLowerCase() === 'any')) {
    delete schema.type;
    return report('warning', ['type'], 'The type "any" was read as no type at all.', 'Leave type out.');
  }
  const types = written.map((type) => {
    // YAML reads a bare null as the value, not as the name.
    if (type === null && Array.isArray(schema.type)) return 'null';
    const known = typeof type === 'string' ? TYPE_ALIASES.get(type.trim().toLowerCase()) : undefined;
    if (known === undefined) {
      const names = Object.keys(TYPE_TESTS);
      const [near] = typeof type === 'string' ? nearest(type, names) : [];
      report(
        'error',
        ['type'],
        `${show(type)} is not a type.`,
        near ? `Did you mean "${near}"?` : `Use one of "${names.join('", "')}".`,
      );
    } else if (known !== type)
      report('warning', ['type'], `The type ${show(type)} was read as "${known}".`, `Write "${known}".`);
    return known ?? type;
  });
  if (types.length === 0) report('error', ['type'], 'type lists no type.', 'Name one, or leave type out.');
  schema.type = Array.isArray(schema.type) ? [...new Set(types)] : (types[0] as Json);
}

function normaliseOlderForms(schema: JsonObject, report: Report): void {
  if (schema.nullable === true) {
    allowNull(schema);
    report('warning', ['nullable'], 'nullable was read as allowing null.', 'Add "null" to type instead.');
  }
  if (typeof schema.nullable === 'boolean') delete schema.nullable;
  for (const [flag, bound] of [
    ['exclusiveMinimum', 'minimum'],
    ['exclusiveMaximum', 'maximum'],
  ] as const) {
    if (typeof schema[flag] !== 'boolean') continue;
    report(
      'warning',
      [flag],
      `${flag} as true or false is from draft-04, and was read that way.`,
      `Give the bound itself as ${flag}.`,
    );
    if (schema[flag] && schema[bound] !== undefined) {
      schema[flag] = schema[bound];
      delete schema[bound];
    } else delete schema[flag];
  }
  for (const [name, field] of Object.entries(mapOf<Json>(schema.properties))) {
    if (!isObject(field) || typeof field.required !== 'boolean') continue;
    if (field.required && (schema.required === undefined || Array.isArray(schema.required))) {
      schema.required = [...new Set([...listOf<Json>(schema.required), name])];
    }
    const message = `required: ${field.required} on ${show(name)} was read as saying whether that field is required.`;
    report('warning', ['properties', name, 'required'], message, 'List the required names beside properties.');
    delete field.required;
  }
}

function allowNull(schema: JsonObject): void {
  if (schema.type !== undefined) schema.type = [...new Set([schema.type, 'null'].flat())];
  if (Array.isArray(schema.enum) && !schema.enum.includes(null)) schema.enum.push(null);
  const others = ['$ref', 'allOf', 'anyOf', 'oneOf', 'const'].filter((keyword) => keyword in schema);
  if (others.length === 0) return;
  const rest = Object.fromEntries(others.map((keyword) => [keyword, schema[keyword] as Json]));
  for (const keyword of others) delete schema[keyword];
  schema.anyOf = [rest, { type: 'null' }];
}

function normaliseDialect(schema: JsonObject, draft07: boolean, report: Report): void {
  if (draft07) {
    for (const keyword of Object.keys(schema)) {
      const besideRef = '$ref' in schema && keyword !== '$ref' && asserts(keyword);
      if (!besideRef && !NOT_IN_DRAFT_07.includes(keyword)) continue;
      delete schema[keyword];
      const message = `In draft-07, ${keyword} has no effect${besideRef ? ' beside $ref' : ''}.`;
      report('warning', [keyword], message, 'Remove $schema to use 2020-12, where it has.');
    }
    if ('$ref' in schema) delete schema.$id;
  } else if (Array.isArray(schema.items) && !('prefixItems' in schema)) {
    report(
      'warning',
      ['items'],
      'A list under items was read as prefixItems: one schema for each position.',
      'For one schema that all items follow, give it without the list.',
    );
    schema.prefixItems = schema.items;
    delete schema.items;
    if (schema.additionalItems !== undefined) schema.items = schema.additionalItems;
    delete schema.additionalItems;
  }
}

function unmetNeed(keyword: string, value: Json, draft07: boolean): string | false {
  if (keyword === 'required') return !isNames(value) && 'a list of field names';
  if (keyword === 'enum') return !Array.isArray(value) && 'a list of values';
  if (keyword === 'uniqueItems') return typeof value !== 'boolean' && 'true or false';
  if (keyword === 'multipleOf') return !(typeof value === 'number' && value > 0) && 'a number above 0';
  if (keyword === 'dependentRequired') {
    return !(isObject(value) && Object.values(value).every(isNames)) && 'a map from a field to a list of field names';
  }
  switch (KEYWORDS.get(keyword)) {
    case 'schema':
      return !isSchema(value) && !(draft07 && keyword === 'items' && Array.isArray(value)) && 'a schema';
    case 'list':
      return !(Array.isArray(value) && value.length > 0) && 'a list of one or more schemas';
    case 'map':
      return !isObject(value) && 'a map from names to schemas';
    case 'number':
      return typeof value !== 'number' && 'a number';
    case 'count':
      return !(Number.isInteger(value) && (value as number) >= 0) && 'a whole number, 0 or more';
    case 'text':
      return typeof value !== 'string' && 'text';
    default:
      return false;
  }
}

/** The members of the keywords that hold several schemas. */
function entriesOf(schema: JsonObject): [Path, Json][] {
  return Object.entries(schema).flatMap(([keyword, value]): [Path, Json][] => {
    const kind = KEYWORDS.get(keyword);
    if (kind === 'map') return Object.entries(mapOf<Json>(value)).map(([name, each]) => [[keyword, name], each]);
    return kind === 'list' || keyword === 'items'
      ? listOf<Json>(value).map((each, index) => [[keyword, index], each])
      : [];
  });
}

function isNames(value: unknown): boolean {
  return Array.isArray(value) && value.every((name) => typeof name === 'string');
}
