import { isObject, type Json, type JsonObject } from '../../core/json.js';
import { nearest } from '../../core/nearest.js';
import { typedChild } from '../../core/typed-text.js';
import { asTyped } from '../../schema/as-typed.js';
import { listOf, mapOf, type Path, type SchemaProblem } from '../../schema/keywords.js';
import type { Shape } from '../../schema/shape.js';
import { show } from '../../schema/values.js';

/** JSON Schema lets a value of any other type pass these keywords. In a condition, it fails them. */
const TYPED = [
  { type: 'number', sample: 0, keywords: 'minimum maximum exclusiveMinimum exclusiveMaximum multipleOf' },
  { type: 'string', sample: '', keywords: 'minLength maxLength pattern format' },
  { type: 'array', sample: [], keywords: 'items contains minContains maxContains minItems maxItems uniqueItems' },
  { type: 'object', sample: {}, keywords: 'properties required minProperties maxProperties' },
].map((each) => ({ ...each, keywords: each.keywords.split(' ') }));
const BRANCHES = ['allOf', 'anyOf', 'oneOf'];
const KEYWORDS = new Set(['type', 'const', 'enum', 'not', ...BRANCHES, ...TYPED.flatMap(({ keywords }) => keywords)]);

/**
 * Turns a rule's `when` into a JSON Schema that holds only where the fields that it speaks of are there.
 * `shape` is what the input schema says of the same value, and `typed` is from `YamlFile.typedAt`.
 */
export function readCondition(
  written: Json,
  typed: Json,
  shape: Shape,
  path: Path,
  problems: SchemaProblem[],
): JsonObject {
  const refuse = (at: Path, message: string, fix: string): void =>
    void problems.push({ severity: 'error', path: [...path, ...at], message, fix });
  const read = (inner: Json, of: Shape, ...at: Path): JsonObject =>
    readCondition(inner, at.reduce(typedChild, typed), of, [...path, ...at], problems);
  const refuseName = (name: string, at: Path, alternatives: Iterable<string>): void => {
    const [near] = nearest(name, alternatives);
    const advice = name.includes('.') ? 'Nest it, as in customer: { tier: gold }.' : 'Declare it in input_schema.';
    const message = `${show(name)} is neither a field of the input here nor a keyword that conditions have.`;
    refuse(at, message, near ? `Did you mean "${near}"?` : advice);
  };

  const given = isObject(written) ? written : Array.isArray(written) ? { enum: written } : { const: written };
  // With `properties` it is JSON Schema in full, where `type` cannot be a field's name.
  const fieldsInline = given === written && (!('properties' in given) || shape.names.has('properties'));
  const schema: JsonObject = {};
  const fields = new Map<string, JsonObject>();
  for (const [key, value] of Object.entries(given) as [string, Json][]) {
    if (fieldsInline && shape.declares(key)) fields.set(key, read(value, childOf(shape, key), key));
    else if (!KEYWORDS.has(key)) refuseName(key, [key], [...shape.names, ...KEYWORDS]);
    else if (key === 'properties' && isObject(value)) {
      for (const [name, inner] of Object.entries(mapOf<Json>(value))) {
        if (shape.declares(name)) fields.set(name, read(inner, childOf(shape, name), key, name));
        else refuseName(name, [key, name], shape.names);
      }
    } else if (key === 'not') schema.not = read(value, shape, key);
    else if (key === 'items' || key === 'contains') schema[key] = read(value, shape.child(0), key);
    else if (BRANCHES.includes(key) && Array.isArray(value)) {
      schema[key] = value.map((branch, at) => read(branch, shape, key, at));
    } else if (key === 'const' || (key === 'enum' && Array.isArray(value))) {
      const own = given === written ? typedChild(typed, key) : typed;
      schema[key] =
        key === 'enum'
          ? listOf<Json>(value).map((choice, at) => asTyped(choice, typedChild(own, at), shape))
          : asTyped(value, own, shape);
    } else schema[key] = value;
  }

  if ('required' in schema && !Array.isArray(schema.required)) {
    refuse(['required'], '"required" takes a list of fields.', 'Write it as in required: [amount].');
  }
  const required = listOf<Json>(schema.required).map(String);
  for (const name of required) if (!shape.declares(name)) refuseName(name, ['required'], shape.names);
  for (const value of 'const' in schema ? [schema.const as Json] : listOf<Json>(schema.enum)) {
    if (shape.accepts(value)) continue;
    refuse([], `input_schema never allows ${show(value)} here.`, 'Correct the value, or allow it in input_schema.');
  }
  if (fields.size > 0) {
    schema.properties = Object.fromEntries(fields);
    schema.required = [...new Set([...required, ...fields.keys()])];
  }
  const implied = TYPED.filter(({ keywords }) => keywords.some((keyword) => keyword in schema));
  for (const { type, sample, keywords } of implied) {
    if (shape.admitsType(sample)) continue;
    const keyword = keywords.find((each) => each in schema) as string;
    refuse(
      [keyword],
      `"${keyword}" is for the type ${type}, which input_schema never allows here.`,
      'Use another keyword.',
    );
  }
  if (implied.length > 0)
    schema.type ??= implied.length === 1 ? (implied[0]?.type ?? []) : implied.map(({ type }) => type);
  // Otherwise "the country is not US" would hold for an input without a country.
  const denied = isObject(schema.not) ? presenceOf(schema.not) : [];
  if (denied.length > 0) schema.allOf = [...listOf<Json>(schema.allOf), ...denied];
  return schema;
}

/** Where only the branches of a union declare the field, it is whatever one of them says. */
function childOf(shape: Shape, name: string): Shape {
  const child = shape.child(name);
  if (child.parts.length > 0) return child;
  const anyOf = shape.possible.flatMap(({ properties }) => mapOf(properties)[name] ?? []);
  return anyOf.length > 0 ? shape.shapeOf([{ anyOf }]) : child;
}

/** Schemas that together require each field whose value `condition` tests. */
function presenceOf(condition: JsonObject): JsonObject[] {
  const own = Object.entries(mapOf<JsonObject>(condition.properties)).map(([name, inner]): JsonObject => {
    const allOf = presenceOf(inner);
    return { type: 'object', required: [name], properties: { [name]: allOf.length > 0 ? { allOf } : {} } };
  });
  const branches = BRANCHES.flatMap((keyword) => listOf<JsonObject>(condition[keyword]));
  // An inner `not` has already put what it needs in `allOf`.
  return [...own, ...branches.flatMap(presenceOf)];
}
