import { isObject, type Json, type JsonObject } from '../../core/json.js';
import { cached } from '../../core/maps.js';
import { mapChildren } from '../../core/typed-text.js';
import type { Skill } from '../../core/skill.js';
import { advertisedInputSchema } from '../../schema/advertise.js';
import { KEYWORDS, mapOf, resolveRef, type Schema } from '../../schema/keywords.js';
import { hasFileFields } from './file-input.js';

/** The key of `structuredContent` that repeats what the other text blocks say. */
export const NOTES = 'skillyard/notes';

/** What every client's validator reads as we do. They differ on patterns, formats, `multipleOf` and tuples. */
const PORTABLE = new Set(
  [
    'type enum const required properties additionalProperties items allOf anyOf $ref title description',
    'minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems',
  ].flatMap((keywords) => keywords.split(' ')),
);
const INPUTS = new WeakMap<JsonObject, JsonObject>();
const OUTPUTS = new WeakMap<JsonObject, JsonObject | null>();

/** A client may check a call against this before it sends it, and passes it on to its model's provider. */
export function toolInputSchema(schema: JsonObject): JsonObject {
  return cached(INPUTS, schema, () => portableInput(advertisedInputSchema(schema)) as JsonObject);
}

/**
 * Allows at least what the skill's schema does, since a client refuses a result that strays from it, after the effect.
 * A tool that has one must give `structuredContent`, which some clients show in place of everything else.
 */
export function toolOutputSchema({ manifest, traits }: Skill): JsonObject | undefined {
  const schema = manifest.output_schema;
  if (!schema || traits.looseOutput) return undefined;
  // Only an object has room for the warning that a result is degraded.
  if (schema.type !== 'object' && (manifest.fallback_skill_id || manifest.dependencies.length > 0)) return undefined;
  return cached(OUTPUTS, schema, () => (mayHoldMedia(schema) ? null : portableOutput(schema))) ?? undefined;
}

function mayHoldMedia(schema: JsonObject): boolean {
  return hasFileFields(schema) || JSON.stringify(schema).includes('"contentMediaType"');
}

function portableOutput(original: JsonObject): JsonObject {
  const root = original.type === 'object' ? advertisedInputSchema(original) : original;
  // A reference may lead into a keyword that is left out, so each target gets a place of its own.
  const names = new Map<string, string>();
  const nameOf = (ref: string): string => {
    const stem = ref.slice(ref.lastIndexOf('/') + 1).replace(/\W/g, '_');
    return cached(names, ref, () => ([...names.values()].includes(stem) ? `${stem}_${names.size}` : stem));
  };
  const reduce = (schema: Schema): JsonObject => {
    // The legacy revisions want an object for each property, and a strict client drops the whole list over one `true`.
    if (typeof schema === 'boolean') return schema ? {} : { not: {} };
    const kept = Object.fromEntries(Object.entries(schema).filter(([keyword]) => PORTABLE.has(keyword)));
    if (schema.oneOf) kept.anyOf ??= schema.oneOf;
    // These apply to what the others leave, so alone they would refuse more.
    if (schema.prefixItems || Array.isArray(schema.items)) delete kept.items;
    if (schema.patternProperties) delete kept.additionalProperties;
    if (typeof kept.$ref === 'string') kept.$ref = `#/$defs/${nameOf(kept.$ref)}`;
    return mapSchemas(kept, (inner, keyword) =>
      keyword === 'additionalProperties' && inner === false ? inner : reduce(inner),
    );
  };
  const reduced = reduce(root);
  const defs: [string, Json][] = [];
  for (const [ref, name] of names) defs.push([name, reduce(resolveRef(root, ref))]);
  if (defs.length > 0) reduced.$defs = Object.fromEntries(defs);
  if (original.type === 'object' && !original.properties && Object.keys(mapOf(reduced.properties)).length === 0) {
    delete reduced.properties;
  }
  if (original.type === 'object' && 'additionalProperties' in reduced) {
    reduced.properties = { ...mapOf(reduced.properties), [NOTES]: { type: 'array', items: { type: 'string' } } };
  }
  return reduced;
}

/** Says in words what a client or a provider would stumble over. */
function portableInput(schema: Schema): Schema {
  if (typeof schema === 'boolean') return schema;
  const kept = mapSchemas(schema, portableInput);
  const said: string[] = [];
  if (typeof kept.pattern === 'string' && !isPortablePattern(kept.pattern)) {
    said.push(`Must match the pattern ${kept.pattern}`);
    delete kept.pattern;
  }
  if (typeof kept.multipleOf === 'number' && !Number.isInteger(kept.multipleOf)) {
    said.push(`Must be a multiple of ${kept.multipleOf}.`);
    delete kept.multipleOf;
  }
  if (!Object.keys(mapOf(kept.patternProperties)).every(isPortablePattern)) {
    said.push(`Other keys may match ${Object.keys(mapOf(kept.patternProperties)).join(' or ')}`);
    for (const keyword of ['patternProperties', 'additionalProperties', 'unevaluatedProperties']) delete kept[keyword];
  }
  // Under these, a part that allows more would make the whole allow less.
  const loosened = (keyword: string): boolean => JSON.stringify(kept[keyword]) !== JSON.stringify(schema[keyword]);
  if (loosened('not')) delete kept.not;
  if (loosened('if')) for (const keyword of ['if', 'then', 'else']) delete kept[keyword];
  if (loosened('oneOf')) {
    kept.anyOf ??= kept.oneOf as Json;
    delete kept.oneOf;
  }
  if (said.length > 0)
    kept.description = [kept.description, ...said].filter((each) => typeof each === 'string').join(' ');
  return kept;
}

/** Validators compile a pattern in Unicode mode, and OpenAI is reported to refuse `\p{…}`. */
function isPortablePattern(source: string): boolean {
  try {
    return !/\\p\{/i.test(new RegExp(source, 'u').source);
  } catch {
    return false;
  }
}

/** A copy of `schema`, with each schema directly inside it replaced. */
function mapSchemas(schema: JsonObject, map: (inner: Schema, keyword: string) => Schema): JsonObject {
  return mapChildren(schema, (value, key) => {
    const kind = KEYWORDS.get(key as string);
    const one = (inner: Json): Json =>
      isObject(inner) || typeof inner === 'boolean' ? map(inner as Schema, key as string) : inner;
    if (kind === 'map') return mapChildren(mapOf<Json>(value), one);
    if (kind !== 'schema' && kind !== 'list') return value;
    return Array.isArray(value) ? value.map(one) : one(value);
  }) as JsonObject;
}
