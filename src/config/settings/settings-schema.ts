import * as z from 'zod';
import { HIGHEST_DEPTH } from '../../schema/parse-json.js';
import { count, jsonObject, milliseconds, text } from '../yaml/fields.js';
import { DEFAULTS } from './defaults.js';
import { accessKeys } from './sections/access.js';
import { alertKeys } from './sections/alerts.js';
import { callKeys } from './sections/calls.js';
import { fileKeys } from './sections/files.js';
import { mcpKeys } from './sections/mcp.js';
import { programKeys } from './sections/programs.js';
import { searchKeys } from './sections/search.js';
import { secretKeys } from './sections/secrets.js';
import { telemetryKeys } from './sections/telemetry.js';

const { limits } = DEFAULTS;
const bytes = (fallback: number): z.ZodDefault<z.ZodInt> =>
  count.default(fallback).describe('Give a number of bytes, such as 1048576.');

/** The keys of skillyard.yaml, but for the extensions'. A description doubles as the fix that a message about its key offers. */
export const settingsSchema = z.strictObject({
  sandbox: z.enum(['kernel', 'weak']).default(DEFAULTS.sandbox),
  skills: z
    .record(
      z.string(),
      z.strictObject({
        config: jsonObject.optional(),
        trigger_role: text.optional(),
        folders: z
          .record(z.string(), text.describe('Give a path, absolute or relative to the project.'))
          .optional()
          .describe('Give a path for each name in filesystem.folders, as in { docs: /srv/handbook }.'),
        allowed_hosts: z
          .array(text)
          .optional()
          .describe('Write a list such as [api.example.com], or [] for no network.'),
      }),
    )
    .default({}),
  limits: z
    .strictObject({
      manifest_bytes: bytes(limits.manifest_bytes),
      input_bytes: bytes(limits.input_bytes),
      output_bytes: bytes(limits.output_bytes),
      depth: count.max(HIGHEST_DEPTH).default(limits.depth),
      /** Sandbox processes that one Skillyard process may hold. */
      processes: count.default(limits.processes),
      idle_ms: milliseconds.default(limits.idle_ms),
      /** Calls that may wait for one skill. */
      queue: z.int().min(0).default(limits.queue),
      /** Async calls that may wait in the whole project. */
      async_queue: z.int().min(0).default(limits.async_queue),
      cache_bytes: bytes(limits.cache_bytes),
      caller_calls_per_minute: count.optional(),
      drain_ms: milliseconds.default(limits.drain_ms),
      code_bytes: bytes(limits.code_bytes),
      code_files: count.default(limits.code_files),
      dependency_bytes: bytes(limits.dependency_bytes),
      install_ms: milliseconds.min(1).default(limits.install_ms),
      install_script_ms: milliseconds.min(1).default(limits.install_script_ms),
      /** How deeply calls may invoke each other, and how many events may follow from one call in a row. */
      nesting: count.max(64).default(limits.nesting),
    })
    .prefault({}),
  http: z
    .strictObject({ allowed_hosts: z.array(text).default([]), allowed_origins: z.array(text).default([]) })
    .prefault({}),
  ...accessKeys,
  ...secretKeys,
  ...fileKeys,
  ...programKeys,
  ...searchKeys,
  ...mcpKeys,
  ...callKeys,
  ...telemetryKeys,
  ...alertKeys,
});
