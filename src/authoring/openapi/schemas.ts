import { isObject, type Json, type JsonObject } from '../../core/json.js';
import { cached } from '../../core/maps.js';
import { asserts, isSchema, KEYWORDS, listOf } from '../../schema/keywords.js';
import { isContainer } from '../../schema/values.js';
import { isReadOnly, joinParts, partsOf } from './compose.js';
import { type ApiDocument, asText, describeDeadEnd, lookUp, objectAt } from './document.js';
import { allowDigits, isRounded } from './integers.js';
import { translatePattern } from './patterns.js';
import { cutLoops, forOutput, numberIn, orNull, typesIn } from './schema-edits.js';

const NOTES = new Set(['title', 'description', 'deprecated']);
/** All that is kept of a reply's schema, which tells callers what to expect and binds no server. */
const OF_OUTPUT = new Set('type properties additionalProperties items allOf anyOf oneOf $ref description'.split(' '));
const MAX_NESTING = 50;
/** JSON Schema's formats demand a time zone, which many APIs do not want. */
const TIMES = new Map([
  [
    'date-time',
    { pattern: String.raw`^\d{4}-\d\d-\d\d([Tt ]\d\d:\d\d.*)?$`, note: 'A date-time, such as 2025-01-31T09:30:00Z.' },
  ],
  ['time', { pattern: String.raw`^\d\d:\d\d`, note: 'A time, such as 09:30:00.' }],
]);

/** Turns the schemas of one skill's input, or of its output, into JSON Schema 2020-12 that stands alone. */
export class SchemaWriter {
  readonly #document: ApiDocument;
  readonly #use: 'input' | 'output';
  readonly #reach: number;
  readonly #warnings: Set<string>;
  readonly #defs = new Map<string, { name: string; target: Json; hops: number; patch: boolean }>();
  /** The schemas that `joinParts` made, and the keys of those that it was given. */
  readonly #joined = new Set<Json>();
  readonly #joinKeys = new Map<Json, string>();
  readonly #names = new Set<string>();
  #hops = 0;
  #patch = false;
  #merges = false;

  /** What lies more than `reach` references away accepts anything. */
  constructor(document: ApiDocument, use: 'input' | 'output', reach: number, warnings: Set<string>) {
    this.#document = document;
    this.#use = use;
    this.#reach = reach;
    this.#warnings = warnings;
  }

  /** In a patch, null clears an optional field. In a merge patch, every field is optional. */
  convertPatch(written: Json | undefined, merges: boolean): JsonObject {
    this.#merges = merges;
    return this.#as(true, () => this.convert(written));
  }

  convert(written: Json | undefined, depth = 0): JsonObject {
    if (written === false && this.#use === 'input') return { not: {} };
    if (!isObject(written) || depth > MAX_NESTING) return {};
    const joined =
      this.#use === 'input' && !this.#joined.has(written as JsonObject) && this.#join(written as JsonObject);
    if (joined) return joined;
    // Before 3.1, the keywords beside a reference have no effect.
    const onlyRef = typeof written.$ref === 'string' && this.#document.version !== '3.1';
    const schema: JsonObject = {};
    for (const [keyword, value] of Object.entries(written as JsonObject)) {
      const wanted = this.#use === 'output' ? OF_OUTPUT.has(keyword) : asserts(keyword) || NOTES.has(keyword);
      if (!wanted || (onlyRef && keyword !== '$ref' && !NOTES.has(keyword))) continue;
      const converted = this.#keyword(keyword, value, depth + 1, written as JsonObject);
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
    for (const { name, target, hops, patch } of this.#defs.values()) {
      this.#hops = hops;
      defs[name] = this.#as(patch, () => this.convert(target));
    }
    if (this.#defs.size === 0) return root;
    const whole = { ...root, $defs: defs };
    cutLoops(whole, Object.values(defs) as JsonObject[]);
    return whole;
  }

  #as(patch: boolean, convert: () => JsonObject): JsonObject {
    const before = this.#patch;
    this.#patch = patch;
    const schema = convert();
    this.#patch = before;
    return schema;
  }

  /** The joined schema goes under `$defs`, since one of its fields may hold it again. */
  #join(written: JsonObject): JsonObject | undefined {
    const whole = joinParts(this.#document, written);
    if (!whole) return undefined;
    for (const part of partsOf(this.#document, whole, true)) this.#joined.add(part);
    const key = cached(this.#joinKeys, written, () => `joined ${this.#joinKeys.size}`);
    return { $ref: this.#define(key, 'Joined', whole, this.#hops) };
  }

  #keyword(keyword: string, value: Json, depth: number, parent: JsonObject): Json | undefined {
    const inner = (each: Json, name?: string): Json => {
      // A patch replaces a list whole.
      const schema = this.#as(this.#patch && !/items|contains/i.test(keyword), () => this.convert(each, depth));
      const isRequired = !this.#merges && listOf<Json | undefined>(parent.required).includes(name);
      return this.#patch && !isRequired && /^(p|patternP|additionalP)roperties$/.test(keyword)
        ? orNull(schema)
        : schema;
    };
    if (keyword === 'properties' && this.#use === 'input') {
      const fields = Object.entries(objectAt(value)).filter(([, field]) => !isReadOnly(this.#document, field));
      return Object.fromEntries(fields.map(([name, field]) => [name, inner(field, name)]));
    }
    if (keyword === 'required' && this.#patch && this.#merges) return undefined;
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
        return listOf(value).length > 0 ? listOf<Json>(value).map((each) => inner(each)) : undefined;
      case 'map':
        return Object.fromEntries(
          Object.entries(objectAt(value)).map(([name, each]) => [name, Array.isArray(each) ? each : inner(each)]),
        );
      case 'number':
      case 'count':
        return numberIn(value);
      case 'text':
        return keyword === '$dynamicRef' || value === 'file' ? undefined : this.#text(keyword, value);
      default:
        return (keyword === 'required' || keyword === 'enum') && listOf(value).length === 0 ? undefined : value;
    }
  }

  #text(keyword: string, value: Json): string | undefined {
    if (typeof value !== 'string') return undefined;
    const text = keyword === 'pattern' ? translatePattern(value) : value;
    if (text === undefined) this.#warnings.add('A pattern that JavaScript cannot read was left out.');
    return text;
  }

  #refer(ref: string): string | undefined {
    const target = lookUp(this.#document, ref);
    if (!isSchema(target)) this.#warnings.add(`${describeDeadEnd(this.#document, ref)} Any value is accepted there.`);
    if (!isSchema(target) || (this.#hops >= this.#reach && !this.#defs.has(`${this.#patch} ${ref}`))) return undefined;
    const name = ref.slice(ref.lastIndexOf('/') + 1).replace(/\.(ya?ml|json)$/, '');
    return this.#define(ref, name.replace(/[^\w.-]|^_/g, '-'), target, this.#hops + 1);
  }

  #define(key: string, wanted: string, target: Json, hops: number): string {
    const { name } = cached(this.#defs, `${this.#patch} ${key}`, () => {
      const free = this.#names.has(wanted) ? `${wanted}.${this.#names.size}` : wanted;
      this.#names.add(free);
      return { name: free, target, hops, patch: this.#patch };
    });
    return `#/$defs/${name}`;
  }

  #forInput(schema: JsonObject, written: JsonObject): JsonObject {
    for (const [flag, bound] of [
      ['exclusiveMinimum', 'minimum'],
      ['exclusiveMaximum', 'maximum'],
    ] as const) {
      if ((written[flag] !== true && written[flag] !== 'true') || schema[bound] === undefined) continue;
      schema[flag] = schema[bound];
      delete schema[bound];
    }
    if (schema.required) {
      const fields = objectAt(written.properties);
      schema.required = listOf<Json>(schema.required)
        .map(asText)
        .filter((name) => !isReadOnly(this.#document, fields[name]));
    }
    // YAML reads choices such as 1 and true as a number and a boolean, not as strings.
    if (schema.type === 'string' && Array.isArray(schema.enum)) {
      schema.enum = schema.enum.map((choice) => (choice === null || isContainer(choice) ? choice : String(choice)));
    }
    const time = TIMES.get(asText(schema.format));
    if (time) {
      delete schema.format;
      schema.pattern ??= time.pattern;
      schema.description = `${asText(schema.description)} ${time.note}`.trim();
    }
    // A default that was filled in would overwrite, in an update, what the caller never named.
    if (written.default != null && !isRounded(written.default)) {
      schema.description = `${asText(schema.description)} (Default: ${JSON.stringify(written.default)})`.trim();
    }
    allowDigits(schema);
    return written.nullable === true || written['x-nullable'] === true ? orNull(schema) : schema;
  }
}
