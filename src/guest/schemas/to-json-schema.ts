import { createRequire } from 'node:module';
import { setTimeout as delay } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import type { Json } from '../../core/json.js';
import type { Declared, Exported, INEXPRESSIBLE, Side } from '../../core/messages.js';
import type { SkillModule } from '../load-skill.js';
import { type Fields, isAiSchema, isFields, standardOf } from './author-schemas.js';
import { inspectZod3 } from './zod3.js';

const MARK: INEXPRESSIBLE = 'x-skillyard-inexpressible';
const TARGET = 'draft-2020-12';
const NOT_JSON_IN_ZOD = /^(date|bigint|map|set|symbol|undefined|void|nan|custom|function|promise|file)$/;
/** ArkType's codes for rules that narrow or convert a JSON value. They run in the guest. */
const RULES_IN_ARKTYPE = /^(predicate|morph|patternIntersection|defaultValue|arrayPostfix)$/;
const KEEPS_TYPE_IN_VALIBOT = /^(trim\w*|to_(lower|upper)_case|normalize|brand|flavor|readonly|(filter|sort)_items)$/;

interface ZodPart {
  zodSchema: { _zod: { def: { type: string } } };
  jsonSchema: Fields;
}

/** By library, the options that leave a mark where a type has no JSON form, so that the host can name the field. */
const OPTIONS: Record<string, (side: Side) => Fields> = {
  zod: () => ({
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema }: ZodPart): void {
      const { type } = zodSchema._zod.def;
      if (NOT_JSON_IN_ZOD.test(type)) jsonSchema[MARK] = type;
    },
  }),
  arktype: () => ({
    fallback: {
      default: (part: { code: string; base: Fields; domain?: string; proto?: { name: string } }) =>
        RULES_IN_ARKTYPE.test(part.code) ? part.base : { [MARK]: part.domain ?? part.proto?.name ?? part.code },
    },
  }),
  valibot: (side) => ({
    errorMode: 'ignore',
    overrideSchema: ({ errors, valibotSchema }: { errors?: unknown; valibotSchema: { type: string } }) =>
      errors ? { [MARK]: valibotSchema.type } : undefined,
    overrideAction: ({ valibotAction: { kind, type } }: { valibotAction: { kind: string; type: string } }) =>
      side === 'output' && kind === 'transformation' && !KEEPS_TYPE_IN_VALIBOT.test(type) ? {} : undefined,
  }),
};

/** `entry` is the path that packages are found from. */
export async function exportSchemas(skill: SkillModule, declared: Declared, entry: string): Promise<Exported> {
  const exported: Exported = { ...declared, parsesInput: skill.parseInput !== undefined };
  for (const side of declared.sides) exported[side] = await toJsonSchema(skill.schemas[side], side, entry);
  if (typeof skill.tool?.description === 'string') exported.description = skill.tool.description;
  return exported;
}

/** What callers send for the input, and what they get for the output. */
async function toJsonSchema(schema: unknown, side: Side, entry: string): Promise<Json> {
  const convert = async (): Promise<Json> => JSON.parse(JSON.stringify(await converted(schema, side, entry))) as Json;
  const first = await convert();
  // A default that is computed, such as a new id or the time, must not be advertised as a constant.
  await delay(2);
  dropComputedDefaults(first, await convert());
  return first;
}

async function converted(schema: unknown, side: Side, entry: string): Promise<unknown> {
  if (isAiSchema(schema)) return schema.jsonSchema;
  const standard = standardOf(schema);
  if (!standard) return schema;
  const { vendor, jsonSchema } = standard;
  const libraryOptions = OPTIONS[vendor]?.(side);
  if (jsonSchema) return jsonSchema[side]({ target: TARGET, libraryOptions });
  // zod/mini, and zod 4 before 4.2, convert only through a function of the package.
  const core = '_zod' in (schema as Fields) ? await importFrom(entry, 'zod/v4/core') : undefined;
  if (typeof core?.toJSONSchema === 'function') return core.toJSONSchema(schema, { io: side, ...libraryOptions });
  const sdk = vendor === 'zod' ? await importFrom(entry, 'ai') : undefined;
  if (typeof sdk?.zodSchema === 'function') {
    const { inexpressible, transforms } = inspectZod3(schema);
    if (inexpressible)
      return inexpressible.path.reduceRight<Fields>((inner, key) => ({ properties: { [key]: inner } }), {
        [MARK]: inexpressible.type,
      });
    // The AI SDK describes only the value before a transform.
    if (side === 'output' && transforms) return {};
    return (sdk.zodSchema(schema, { useReferences: true }) as Fields).jsonSchema;
  }
  throw new Error(`${side}Schema cannot give JSON Schema. ${fixFor(vendor)}`);
}

function fixFor(vendor: string): string {
  if (vendor === 'zod') return 'It is made with zod 3. Use zod 4, or the tool() of the AI SDK.';
  if (vendor === 'valibot') return 'Wrap it in toStandardJsonSchema() from the package @valibot/to-json-schema.';
  return `Use a version of ${vendor} that has Standard JSON Schema, or export a plain JSON Schema.`;
}

async function importFrom(entry: string, name: string): Promise<Fields | undefined> {
  let path: string;
  try {
    path = createRequire(entry).resolve(name);
  } catch {
    return undefined;
  }
  return (await import(pathToFileURL(path).href)) as Fields;
}

function dropComputedDefaults(first: unknown, second: unknown, areNames = false): void {
  if (!isFields(first) || !isFields(second)) return;
  for (const key of Object.keys(first)) {
    if (key !== 'default' || areNames) dropComputedDefaults(first[key], second[key], !areNames && key === 'properties');
    else if (!isDeepStrictEqual(first.default, second.default)) delete first.default;
  }
}
