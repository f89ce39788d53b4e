import { isObject, type Json, type JsonObject } from '../../../core/json.js';
import { append, groupBy } from '../../../core/maps.js';
import { formatTest } from '../../../schema/formats.js';
import { listOf, mapOf, type Path, typesOf } from '../../../schema/keywords.js';

/** A value at one place in a payload. Calls with the same input share a `call`, since a repeat is no new evidence. */
export interface SeenValue {
  value: Json;
  call: number;
  caller: string;
}

/** Sets the key at `path`, or adds an item where the last step is a list's length. */
export interface Edit {
  path: Path;
  value: Json;
}

export const EVIDENCE = { calls: 20, enumCalls: 50, callsPerChoice: 5, choices: 8, callers: 5 };

const MAX_DEPTH = 8;
const MAX_FIELDS = 100;
const FORMATS = ['date-time', 'date', 'uuid', 'email'];
const WORD = /^[\p{L}_][\p{L}\p{N}_-]{0,39}$/u;
const PERSONAL = /pass|secret|token|key|auth|credential|session|cookie|mail|phone|address|name|user|account|card/i;
const INDIRECT = ['$ref', '$dynamicRef', 'allOf', 'anyOf', 'oneOf', 'if', 'not', 'enum', 'const'];

/** Finds what the recorded values let a schema say in addition. It never takes a bound or a pattern from them. */
export class Tightener {
  /** Places where a proposal would have repeated recorded words that may be private. */
  readonly withheld: Path[] = [];
  readonly #ownWords: ReadonlySet<string>;

  /** `ownWords` are those of the skill's own files, which whoever reads the manifest can read too. */
  constructor(ownWords: ReadonlySet<string>) {
    this.#ownWords = ownWords;
  }

  /** The tightened schema. It only adds keywords to the original. */
  tighten(written: JsonObject, seen: SeenValue[], path: Path, depth = 0): JsonObject {
    if (callsIn(seen) < EVIDENCE.calls || depth > MAX_DEPTH || INDIRECT.some((key) => key in written)) return written;
    const schema = { ...written };
    const types = [...new Set(seen.map(({ value }) => typeOf(value)))].sort();
    if (!typesOf(written) && types.join() !== 'null') schema.type = types.length === 1 ? (types[0] ?? '') : types;
    if (types.join() === 'string' && typesOf(schema)?.join() === 'string') this.#strings(schema, seen, path);
    if (types.includes('object')) this.#objects(schema, seen, path, depth);
    if (types.includes('array') && !schema.prefixItems && isObject(schema.items ?? {})) {
      const items = seen.flatMap((one) => listOf<Json>(one.value).map((value) => ({ ...one, value })));
      const tightened = this.tighten((schema.items ?? {}) as JsonObject, items, [...path, 'items'], depth + 1);
      if (Object.keys(tightened).length > 0) schema.items = tightened;
    }
    return schema;
  }

  #strings(schema: JsonObject, seen: SeenValue[], path: Path): void {
    if (schema.format || schema.pattern) return;
    const byValue = groupBy(seen, ({ value }) => value as string);
    const values = [...byValue.keys()].sort();
    const format = FORMATS.find((name) => values.every((value) => formatTest(name)?.(value)));
    if (format && values.length >= EVIDENCE.calls) schema.format = format;
    const few = values.length >= 2 && values.length <= EVIDENCE.choices && callsIn(seen) >= EVIDENCE.enumCalls;
    if (!few || [...byValue.values()].some((each) => callsIn(each) < EVIDENCE.callsPerChoice)) return;
    if (schema.default !== undefined && !byValue.has(schema.default as string)) return;
    const personal = schema.writeOnly === true || path.some((step) => PERSONAL.test(String(step)));
    if (!personal && this.#maySay(byValue)) schema.enum = values;
    else this.withheld.push(path);
  }

  #objects(schema: JsonObject, seen: SeenValue[], path: Path, depth: number): void {
    const objects = seen.filter(({ value }) => isObject(value));
    if (callsIn(objects) < EVIDENCE.calls) return;
    const byKey = new Map<string, SeenValue[]>();
    for (const one of objects) {
      for (const [key, value] of Object.entries(one.value as JsonObject)) append(byKey, key, { ...one, value });
    }
    const fields = new Map(Object.entries(mapOf(schema.properties)));
    const unlisted = new Map([...byKey].filter(([key]) => !fields.has(key)));
    // Keys can be data, as in a map by customer. And listing only some fields would hide or refuse the others.
    if (unlisted.size > 0 && !isObject(schema.additionalProperties) && !schema.patternProperties) {
      if (unlisted.size <= MAX_FIELDS && this.#maySay(unlisted)) for (const key of unlisted.keys()) fields.set(key, {});
      else this.withheld.push(path);
    }
    const required = [...listOf<string>(schema.required)];
    for (const [key, field] of fields) {
      const values = byKey.get(key) ?? [];
      if (typeof field === 'boolean') continue;
      fields.set(key, this.tighten(field, values, [...path, 'properties', key], depth + 1));
      // The log holds inputs with their defaults filled in.
      const optional = 'default' in field || '$ref' in field || 'allOf' in field;
      if (values.length === objects.length && !optional && !required.includes(key)) required.push(key);
    }
    if (fields.size > 0) schema.properties = Object.fromEntries(fields);
    if (required.length > 0) schema.required = required;
  }

  #maySay(words: Map<string, SeenValue[]>): boolean {
    const isCommon = (seen: SeenValue[]): boolean => new Set(seen.map(({ caller }) => caller)).size >= EVIDENCE.callers;
    return [...words].every(([word, seen]) => WORD.test(word) && (this.#ownWords.has(word) || isCommon(seen)));
  }
}

/** The additions that lead from a schema to its tightened form. */
export function editsBetween(before: Json | undefined, after: Json, path: Path): Edit[] {
  if (before === undefined) return [{ path, value: after }];
  if (Array.isArray(before) && Array.isArray(after)) {
    return after.slice(before.length).map((value, at) => ({ path: [...path, before.length + at], value }));
  }
  if (!isObject(before) || !isObject(after)) return [];
  return Object.entries(after).flatMap(([key, value]) =>
    editsBetween(Object.hasOwn(before, key) ? before[key] : undefined, value, [...path, key]),
  );
}

function typeOf(value: Json): string {
  if (value === null) return 'null';
  // Never "integer": amounts that were whole so far may not always be.
  return Array.isArray(value) ? 'array' : typeof value;
}

function callsIn(seen: SeenValue[]): number {
  return new Set(seen.map(({ call }) => call)).size;
}
