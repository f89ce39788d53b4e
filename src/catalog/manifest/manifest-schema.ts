import * as z from 'zod';
import { jsonObject, text } from '../../config/yaml/fields.js';
import { exampleSchema, forCallers } from './example-schema.js';
import { keysOf, type ManifestKind } from './manifest-kind.js';
import { needKeys } from './need-keys.js';
import { runKeys, skillId } from './run-keys.js';

export { skillId };

/**
 * The keys of skill.yaml that no kind adds.
 * Stored digests cover checked manifests, so reordering these keys or adding a default voids waiting approvals.
 */
export const commonSchema = z.strictObject({
  id: skillId.meta({
    description:
      "The name by which the skill is called, which models see as the tool's name. It has lowercase letters, " +
      'digits, `-` and `_`, and starts with a letter.',
    fix: 'Name the skill as in "get-weather".',
  }),
  description: text.meta({
    description:
      'Says what the skill does and when to use it. Models choose skills by this text. It may be left out ' +
      'where the code exports a description.',
    fix: 'Say what the skill does and when to use it.',
  }),
  version: text.optional().meta({
    description:
      "The skill's semantic version, where `1.2` means `1.2.0`. If `package.json` states a version too, the " +
      'two must be equal.',
    defaultInWords: 'that of `package.json`, or else `0.0.0`',
    fix: 'Write a version such as 1.0.0.',
  }),
  name: text.optional().describe('A title for people to read.'),
  owner: text.optional().describe('The person or team that looks after the skill.'),
  group: text.optional().describe('The one group that the skill belongs to. Roles can name it as `group:NAME`.'),
  tags: z.array(text).optional().meta({
    description: 'Labels for filtering and search. Roles can name one as `tag:NAME`.',
    fix: 'Write a list such as [finance, data].',
  }),
  metadata: jsonObject
    .optional()
    .describe(
      'Any further facts. Its `category`, `tags` and `version` are used where the manifest has no `group`, ' +
        '`tags` and `version`.',
    ),
  input_schema: jsonObject.default({ type: 'object' }).meta({
    description: 'The JSON Schema of the input, which is always an object. It may come from the code instead.',
    defaultInWords: 'any object',
    fix: 'Write a JSON Schema whose type is object.',
  }),
  output_schema: jsonObject.optional().meta({
    description: 'The JSON Schema that the output must fit. It may come from the code instead.',
    defaultInWords: 'any JSON value',
    fix: 'Write a JSON Schema.',
  }),
  examples: z
    .array(exampleSchema)
    .overwrite(forCallers)
    .default([])
    .describe(
      'Calls with their expected results, which `skillyard test` runs. Callers and models see them too, ' +
        'without their secrets and canned replies.',
    ),
  entry: text.optional().meta({
    description: 'The file that holds the code. `tools.ts#refund` runs one named export of that file.',
    defaultInWords: 'the first of `index.ts`, `index.js`, `index.mjs`, `index.cjs` and `main.py`',
    fix: "Name a file in the skill's folder, such as src/main.ts.",
  }),
  ...runKeys,
  ...needKeys,
});

export type WrittenManifest = z.output<typeof commonSchema>;

const schemas = new WeakMap<readonly ManifestKind[], Promise<typeof commonSchema>>();

/** Every key of skill.yaml. */
export function manifestSchema(kinds: readonly ManifestKind[]): Promise<typeof commonSchema> {
  const schema = schemas.get(kinds) ?? addKindKeys(kinds);
  schemas.set(kinds, schema);
  return schema;
}

/** The same with the shape of the keys that kinds check by themselves, for editors and the reference. */
export async function describedManifestSchema(kinds: readonly ManifestKind[]): Promise<z.ZodObject> {
  const described = await Promise.all(kinds.map(async ({ yaml }) => (await yaml?.describeKeys?.()) ?? {}));
  const added = described
    .flatMap((keys) => Object.entries(keys))
    .map(([key, schema]) => [key, schema.optional()] as const);
  return (await manifestSchema(kinds)).extend(Object.fromEntries(added));
}

async function addKindKeys(kinds: readonly ManifestKind[]): Promise<typeof commonSchema> {
  const shape: Record<string, z.ZodType> = {};
  for (const kind of kinds) {
    for (const key of keysOf(kind).filter((each) => !(each in commonSchema.shape))) {
      const schema = key === kind.yaml?.key ? await kind.yaml.loadSchema?.() : undefined;
      shape[key] = (schema ?? z.unknown()).optional();
    }
  }
  return z.strictObject({ ...commonSchema.shape, ...shape });
}
