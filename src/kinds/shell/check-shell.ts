import * as z from 'zod';
import { readRequirements } from '../../build/requirements.js';
import type { KindContext } from '../../catalog/manifest/manifest-kind.js';
import { rule } from '../../config/settings/sections/access.js';
import { text } from '../../config/yaml/fields.js';
import { isObject, type JsonObject } from '../../core/json.js';
import type { Manifest } from '../../core/manifest.js';
import { parsePackage } from '../../core/mcp-tool.js';
import { inputSchemaOf, OUTPUT_SCHEMA } from './schemas.js';

/** Office programs and data libraries need more than a skill's usual limits. */
const DEFAULTS = { timeoutMs: 120_000, memoryMb: 1024, maxConcurrent: 16 };

export const shellSchema = z
  .strictObject({
    skills: z
      .array(rule)
      .default(['*'])
      .meta({
        description:
          'The skills whose files the shell shows, by rules as in a role. A caller gets only those that it may ' +
          'also call.',
        fix: "List the skills whose files it shows, as in ['*'] or ['tag:office'].",
      }),
    pip: z.array(text.refine(isRequirement, 'a package from the index')).default([]).meta({
      description: 'Python packages that are ready in the shell without any network.',
      fix: 'List Python packages, as in [pypdf, pillow==11.0.0].',
    }),
    npm: z
      .array(text.refine((spec) => parsePackage('npm', spec) !== undefined, 'a package from the registry'))
      .default([])
      .meta({
        description: 'npm packages that are ready in the shell without any network.',
        fix: 'List npm packages, as in [docx, marked@15.0.0].',
      }),
    expire_hours: z.number().gt(0).max(87_600).default(720).meta({
      description: 'How long a workspace is kept after its last use.',
      fix: 'Give the hours after which an unused workspace is deleted, such as 720.',
    }),
  })
  .meta({
    description: "Makes the skill run its caller's commands in bash, in a workspace that lasts.",
    fix: "Write shell: { skills: ['*'] }.",
  });

export type ShellSection = z.output<typeof shellSchema>;

export function checkShell(manifest: Manifest, written: JsonObject, { findings }: KindContext): Partial<Manifest> {
  if (manifest.isolation === 'shared') {
    const fix = 'Remove "isolation". To share files, give the shell a folder under filesystem.folders.';
    findings.push({ path: ['isolation'], message: 'A workspace always belongs to one caller.', fix });
  }
  const limits = isObject(written.limits) ? written.limits : {};
  const timeoutMs = written.timeout_ms == null ? DEFAULTS.timeoutMs : manifest.timeout_ms;
  return {
    shell: shellSchema.parse(written.shell ?? {}),
    input_schema: inputSchemaOf(timeoutMs, manifest.filesystem.folders ?? {}),
    output_schema: OUTPUT_SCHEMA,
    timeout_ms: timeoutMs,
    ...(written.latency_goal_ms == null && { latency_goal_ms: timeoutMs }),
    programs: [...new Set(['bash', ...(manifest.programs ?? [])])],
    filesystem: { ...manifest.filesystem, scratch: true, data: true },
    limits: {
      ...manifest.limits,
      memory_mb: limits.memory_mb == null ? DEFAULTS.memoryMb : manifest.limits.memory_mb,
      max_concurrent: manifest.limits.max_concurrent ?? DEFAULTS.maxConcurrent,
    },
  };
}

function isRequirement(written: string): boolean {
  try {
    return readRequirements(Buffer.from(written)).length === 1;
  } catch {
    return false;
  }
}
