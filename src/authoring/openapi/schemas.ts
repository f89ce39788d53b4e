import { isObject, type Json, type JsonObject } from '../../core/json.js';
import { asserts, inPlace, isSchema, KEYWORDS, listOf } from '../../schema/keywords.js';
import { isContainer, TYPE_TESTS } from '../../schema/values.js';
import { type ApiDocument, asText, describeDeadEnd, lookUp, objectAt } from './document.js';

const NOTES = new Set(['title', 'description', 'deprecated']);
/** All that is kept of a reply's schema, so that a server which strays from its document does not fail a call that worked. */
const OF_OUTPUT = new Set('type properties additionalProperties items allOf anyOf oneOf $ref description'.split(' '));
const MAX_NESTING = 50;

/** Turns the schemas of one skill's input, or of its output, into JSON Schema 2020-12 that stands alone. */
export class SchemaWriter {
  readonly #document: ApiDocument;
  readonly #use: 'input' | 'output';
  readonly #reach: number;
  readonly #warnings: Set<string>;
  readonly #defs = new Map<string, { name: string; target: Json; hops: number }>();
  readonly #names = new Set<string>();
  #hops = 0;

  /** What lies more than `reach` references away accepts anything. */
  constructor(document: ApiDocument, use: 'input' | 'output', reach: number, warnings: Set<string>) {
    this.#document = document;
    this.#use = use;
    this.#reach = reach;
    this.#warnings = warnings;
  }

  convert(written: Json | undefined, depth = 0): JsonObject {
    if (written === false && this.#use === 'input') return { not: {} };
    if (!isObject(written) || depth > MAX_NESTING) return {};
    // Before 3.1, the keywords beside a reference have no effect.
    const onlyRef = typeof written.$ref === 'string' && this.#document.version !== '3.1';
    const schema: JsonObject = {};
    for (const [keyword, value] of Object.entries(written as JsonObject)) {
      const wanted = this.#use === 'output' ? OF_OUTPUT.has(keyword) : asserts(keyword) || NOTES.has(keyword);
      if (!wanted || (onlyRef && keyword !== '$ref' && !NOTES.has(keyword))) continue;
      const converted = this.#keyword(keyword, value, depth + 1);
      if (converted !== undefined) schema[keyword] = converted;
    }
    if (schema.oneOf) {
      if (schema.anyOf) schema.allOf = [...listOf<Json>(schema.allOf), { anyOf: schema.oneOf }];
      else schema.anyOf = schema.oneOf;
      delete schema.oneOf;
    }
    return this.#use === 'input'
      ? this.#forInput(schema, written as JsonObject)
      : forOutput(schema, written as JsonObject);
  }

  /** Adds all that `root` refers to. */
  finish(root: JsonObject): JsonObject {
    const defs: JsonObject = {};
    for (const { name, target, hops } of this.#defs.values()) {
      this.#hops = hops;
      defs[name] = this.convert(target);
    }
    if (this.#defs.size === 0) return root;
    const whole = { ...root, $defs: defs };
    cutLoops(whole, Object.values(defs) as JsonObject[]);
    return whole;
  }

  #keyword(keyword: string, value: Json, depth: number): Json | undefined {
    const inner = (each: Json): Json => this.convert(each, depth);
    if (keyword === '$ref') return typeof value === 'string' ? this.#refer(value) : undefined;
    if (keyword === 'type') return typesIn(value);
    if (keyword === 'title' || keyword === 'description') return asText(value) || undefined;
    // A rounded bound would move, and a rounded choice would be another.
    if (KEYWORDS.get(keyword) !== 'schema' && [value].flat().some(isRounded)) return undefined;
    switch (KEYWORDS.get(keyword)) {
      case 'schema':
        if (typeof value === 'boolean') return this.#use === 'input' ? value : undefined;
        return isObject(value) ? inner(value) : undefined;
      case 'list':
        return listOf(value).length > 0 ? listOf<Json>(value).map(inner) : undefined;
      case 'map':
        return Object.fromEntries(
          Object.entries(objectAt(value)).map(([name, each]) => [name, Array.isArray(each) ? each : inner(each)]),
        );
      case 'number':
      case 'count':
        return typeof value === 'number' ? value : undefined;
      case 'text':
        return keyword === '$dynamicRef' || value === 'file' ? undefined : this.#text(keyword, value);
      default:
        return (keyword === 'required' || keyword === 'enum') && listOf(value).length === 0 ? undefined : value;
    }
  }

  #text(keyword: string, value: Json): string | undefined {
    if (typeof value !== 'string') return undefined;
    try {
      if (keyword === 'pattern') RegExp(value);
      return value;
    } catch {
      this.#warnings.add('A pattern that JavaScript cannot read was left out.');
      return undefined;
    }
  }

  #refer(ref: string): string | undefined {
    let def = this.#defs.get(ref);
    if (!def) {
      const target = lookUp(this.#document, ref);
      if (!isSchema(target)) this.#warnings.add(`${describeDeadEnd(ref)} Any value is accepted there.`);
      if (!isSchema(target) || this.#hops >= this.#reach) return undefined;
      let name = ref.slice(ref.lastIndexOf('/') + 1).replace(/[^\w.-]|^_/g, '-');
      if (this.#names.has(name)) name += `.${this.#names.size}`;
      this.#names.add(name);
      this.#defs.set(ref, (def = { name, target, hops: this.#hops + 1 }));
    }
    return `#/$defs/${def.name}`;
  }

  #forInput(schema: JsonObject, written: JsonObject): JsonObject {
    for (const [flag, bound] of [
      ['exclusiveMinimum', 'minimum'],
      ['exclusiveMaximum', 'maximum'],
    ] as const) {
      if (written[flag] !== true || schema[bound] === undefined) continue;
      schema[flag] = schema[bound];
      delete schema[bound];
    }
    if (schema.required) {
      const fields = objectAt(written.properties);
      schema.required = listOf<Json>(schema.required)
        .map(asText)
        .filter((name) => !this.#isReadOnly(fields[name]));
    }
    // YAML reads choices such as 1 and true as a number and a boolean, not as strings.
    if (schema.type === 'string' && Array.isArray(schema.enum)) {
      schema.enum = schema.enum.map((choice) => (choice === null || isContainer(choice) ? choice : String(choice)));
    }
    // A default that was filled in would overwrite, in an update, what the caller never named.
    if (written.default != null && !isRounded(written.default)) {
      schema.description = `${asText(schema.description)} (Default: ${JSON.stringify(written.default)})`.trim();
    }
    return written.nullable === true || written['x-nullable'] === true ? orNull(schema) : schema;
  }

  #isReadOnly(field: Json | undefined): boolean {
    const { readOnly, $ref } = objectAt(field);
    return (readOnly ?? objectAt(lookUp(this.#document, asText($ref))).readOnly) === true;
  }
}

function forOutput(schema: JsonObject, written: JsonObject): JsonObject {
  // These two narrow what their neighbours apply to.
  if (written.prefixItems) delete schema.items;
  if (written.patternProperties) delete schema.additionalProperties;
  if (schema.type === undefined) return schema;
  const types = [schema.type].flat();
  const wide = /int64/.test(asText(written.format)) && (types.includes('integer') || types.includes('number'));
  return { ...schema, type: [...new Set([...types, ...(wide ? ['string'] : []), 'null'])] };
}

function orNull(schema: JsonObject): JsonObject {
  if (['$ref', 'allOf', 'anyOf', 'const'].some((keyword) => keyword in schema)) {
    const { description, ...rest } = schema;
    return { ...(description && { description }), anyOf: [rest, { type: 'null' }] };
  }
  if (schema.type) schema.type = [...new Set([schema.type, 'null'].flat())];
  if (schema.enum) schema.enum = [...new Set([...listOf<Json>(schema.enum), null])];
  return schema;
}

function typesIn(written: Json): Json | undefined {
  const types = [written].flat().map((type) => (type === null ? 'null' : asText(type).toLowerCase()));
  if (types.length === 0 || !types.every((type) => Object.hasOwn(TYPE_TESTS, type))) return undefined;
  return types.length === 1 ? types[0] : types;
}

function isRounded(value: Json): boolean {
  return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
}

/** A parent that lists its children, which in turn extend it, would be checked for ever. */
function cutLoops(root: JsonObject, defs: JsonObject[]): void {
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
