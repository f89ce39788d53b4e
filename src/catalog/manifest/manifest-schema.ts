import * as z from 'zod';
import { count, jsonObject, milliseconds, text } from '../../config/yaml/fields.js';
import { exampleSchema, forCallers } from './example-schema.js';
import { keysOf, type ManifestKind } from './manifest-kind.js';

export const skillId = z
  .string()
  .trim()
  .max(64)
  .regex(/^[a-z][a-z0-9_-]*$/, 'lowercase letters, digits, "-" and "_", starting with a letter');

const eventName = z
  .string()
  .trim()
  .max(100)
  .regex(/^\p{L}[\p{L}\p{N}_.:/-]*$/u, 'letters, digits and "._-:/", starting with a letter');

const secretName = z
  .string()
  .trim()
  .max(128)
  .regex(/^[A-Za-z_]\w*$/, 'letters, digits and "_", not starting with a digit');

const packageName = z
  .string()
  .trim()
  .regex(/^(@\w[\w.-]*\/)?\w[\w.-]*$/, "an npm package's name");

const programName = z
  .string()
  .trim()
  .max(100)
  .regex(/^\w[\w.+@-]*$/, "a program's name, with no folder or arguments");

const trigger = z.strictObject({
  event: eventName.optional().describe('Name an event as in "order.placed". For a schedule, write "- cron: ...".'),
  cron: text.optional().describe('Write a schedule in quotes, such as "0 9 * * 1-5".'),
  timezone: text.optional().describe('Name a zone such as Europe/Paris.'),
  input: jsonObject.optional().describe('Give the input of the scheduled call.'),
});

/**
 * The keys of skill.yaml that no kind adds. A description doubles as the fix that a message about its key offers.
 * Stored digests cover checked manifests, so reordering these keys or adding a default voids waiting approvals.
 */
export const commonSchema = z.strictObject({
  id: skillId.describe('Name the skill as in "get-weather".'),
  description: text.describe('Say what the skill does and when to use it.'),
  version: text.optional().describe('Write a version such as 1.0.0.'),
  name: text.optional(),
  owner: text.optional(),
  group: text.optional(),
  tags: z.array(text).optional().describe('Write a list such as [finance, data].'),
  metadata: jsonObject.optional(),
  input_schema: jsonObject.default({ type: 'object' }).describe('Write a JSON Schema whose type is object.'),
  output_schema: jsonObject.optional().describe('Write a JSON Schema.'),
  examples: z.array(exampleSchema).overwrite(forCallers).default([]),
  entry: text.optional().describe("Name a file in the skill's folder, such as src/main.ts."),
  timeout_ms: milliseconds.min(1).default(30_000).describe('Give milliseconds, such as 30000.'),
  latency_goal_ms: milliseconds.min(1).optional().describe('Give milliseconds, such as 1000.'),
  side_effect: z.boolean().optional().describe('Write false only if the skill changes nothing outside itself.'),
  retry_policy: z
    .strictObject({
      max_attempts: count.max(100).default(3).describe('The first attempt counts, so 1 means no retry.'),
      initial_delay_ms: milliseconds.default(100),
      backoff_factor: z.number().min(1).max(100).default(2),
    })
    .prefault({}),
  circuit_breaker: z
    .strictObject({
      error_rate: z.number().gt(0).max(1).default(0.6).describe('Give a share, such as 0.6 for 60%.'),
      window_ms: milliseconds.min(1).default(10_000),
      min_calls: count.default(10),
      open_ms: milliseconds.min(1).default(30_000),
    })
    .prefault({}),
  fallback_skill_id: skillId.optional().describe('Give the id of another skill.'),
  network_policy: z
    .strictObject({
      allowed_hosts: z.array(text).default([]).describe('Write a list such as [api.example.com].'),
      timeout_ms: milliseconds.min(1).optional(),
    })
    .prefault({}),
  limits: z
    .strictObject({
      memory_mb: z.int().min(16).max(65_536).default(128).describe('Give megabytes, such as 256.'),
      max_concurrent: count.optional(),
      calls_per_minute: count.optional(),
      queue_timeout_ms: milliseconds.default(30_000),
      calls_per_process: count.optional(),
    })
    .prefault({}),
  pool: skillId.optional().describe('Name a pool of workers, such as gpu.'),
  cache: z.enum(['caller', 'shared']).default('caller'),
  isolation: z.enum(['caller', 'shared']).optional(),
  config_schema: z
    .record(z.string(), jsonObject.describe('Give each setting a schema, such as { type: string }.'))
    .default({}),
  auth_required: z.boolean().default(false),
  approval_required: z.boolean().default(false),
  required_secrets: z
    .array(secretName.describe('Give only the name, such as API_KEY. "skillyard secret set" stores the value.'))
    .default([])
    .describe('Write a list of names, such as [API_KEY].'),
  dependencies: z
    .array(text.describe('Name a skill as id or id@range.'))
    .default([])
    .describe('Write a list of skills, such as [geocode, weather@^1]. npm packages belong in package.json.'),
  emits: z
    .array(eventName.describe('Name an event as in "order.placed".'))
    .default([])
    .describe('Write a list such as [order.placed].'),
  triggers: z
    .array(trigger.describe('Write "- event: NAME" or "- cron: SCHEDULE".'))
    .default([])
    .describe('Write a list of "- event: NAME" or "- cron: SCHEDULE".'),
  filesystem: z
    .strictObject({
      scratch: z.boolean().default(false),
      data: z.boolean().optional().describe('Write true for a folder that lasts across calls and restarts.'),
      folders: z
        .record(z.string(), z.enum(['read', 'write']).describe('Write read or write. The path goes in skillyard.yaml.'))
        .optional()
        .describe('Name each folder, as in { docs: read, reports: write }.'),
    })
    .prefault({})
    .describe('Write { scratch: true } for a temporary folder, or { data: true } for one that lasts.'),
  programs: z
    .array(programName.describe('Write only the name, such as git. The operator names folders in programs.places.'))
    .max(100)
    .optional()
    .describe('Write a list of names, such as [git, ffmpeg].'),
  install_scripts: z
    .array(packageName.describe('Write only the name, such as better-sqlite3. Its version belongs in package.json.'))
    .max(100)
    .optional()
    .describe('Write a list of npm packages, such as [better-sqlite3].'),
});

export type WrittenManifest = z.output<typeof commonSchema>;

const schemas = new WeakMap<readonly ManifestKind[], Promise<typeof commonSchema>>();

/** Every key of skill.yaml. */
export function manifestSchema(kinds: readonly ManifestKind[]): Promise<typeof commonSchema> {
  const schema = schemas.get(kinds) ?? addKindKeys(kinds);
  schemas.set(kinds, schema);
  return schema;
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
