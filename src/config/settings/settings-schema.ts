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
  count.default(fallback).meta({ fix: 'Give a number of bytes, such as 1048576.' });

/** The keys of skillyard.yaml, but for the extensions'. */
export const settingsSchema = z.strictObject({
  sandbox: z
    .enum(['kernel', 'weak'])
    .default(DEFAULTS.sandbox)
    .describe(
      'With `kernel`, the kernel confines each skill. `weak` runs skills in their own processes without that ' +
        'confinement, and is never chosen for you. A change needs a restart.',
    ),
  skills: z
    .record(
      z.string(),
      z.strictObject({
        config: jsonObject
          .optional()
          .describe(
            "Values for the skill's `config_schema`, which its code reads as `context.config`. A value that " +
              'does not fit, or that the skill does not declare, breaks that skill alone.',
          ),
        trigger_role: text.optional().meta({
          description: 'The role under which events and schedules run this skill.',
          defaultInWords: '`triggers.role`',
        }),
        folders: z
          .record(z.string(), text.meta({ fix: 'Give a path, absolute or relative to the project.' }))
          .optional()
          .meta({
            description:
              'The path of each folder that the manifest names under `filesystem.folders`. A path is absolute, ' +
              'or relative to the project.',
            fix: 'Give a path for each name in filesystem.folders, as in { docs: /srv/handbook }.',
          }),
        allowed_hosts: z.array(text).optional().meta({
          description: "Replaces the manifest's `network_policy.allowed_hosts`. An empty list means no network.",
          fix: 'Write a list such as [api.example.com], or [] for no network.',
        }),
      }),
    )
    .default({})
    .describe(
      'Settings for single skills, by id, which apply to every version of the skill. An id that no skill has ' +
        'gets a warning.',
    ),
  limits: z
    .strictObject({
      manifest_bytes: bytes(limits.manifest_bytes).describe(
        'The largest `skill.yaml` or `package.json`, or `SKILL.md` of an instruction skill. A skill with a ' +
          'larger one is broken.',
      ),
      input_bytes: bytes(limits.input_bytes).describe(
        'The largest input of a call, as JSON. A larger one gets `TOO_LARGE`, so send it as a file.',
      ),
      output_bytes: bytes(limits.output_bytes).describe(
        'The largest output of a call, as JSON. A larger one gets `TOO_LARGE`, so return it as a file.',
      ),
      depth: count
        .max(HIGHEST_DEPTH)
        .default(limits.depth)
        .describe('How deeply an input or output may nest. A deeper one gets `TOO_LARGE`.'),
      processes: count.default(limits.processes).meta({
        description: 'The most sandbox processes that one Skillyard process holds. A call that needs another waits.',
        defaultInWords: "one for each 24 MiB of the machine's or cgroup's memory, from 8 to 1024",
      }),
      idle_ms: milliseconds.default(limits.idle_ms).describe('How long a sandbox process lives without a call.'),
      queue: z
        .int()
        .min(0)
        .default(limits.queue)
        .describe(
          "The most calls that wait for a skill's `max_concurrent`, and likewise for one caller's processes " +
            'of a skill. Further calls get `OVERLOADED`.',
        ),
      async_queue: z
        .int()
        .min(0)
        .default(limits.async_queue)
        .describe(
          'The most async calls that wait in the project, and likewise the most events. Up to twice as many ' +
            'calls are taken from callers who each have under a tenth of it. Further calls get `OVERLOADED`.',
        ),
      cache_bytes: bytes(limits.cache_bytes).describe(
        'The size of all of `context.cache`. Past it, the entries that were used least recently go.',
      ),
      caller_calls_per_minute: count.optional().meta({
        description:
          "The most calls of one caller in a minute, over all skills. Its reads of MCP servers' prompts and " +
          'resources count too. Further calls get `RATE_LIMITED`.',
        defaultInWords: 'no limit',
      }),
      drain_ms: milliseconds
        .default(limits.drain_ms)
        .describe('How long a shutdown waits for running calls before it cancels them.'),
      code_bytes: bytes(limits.code_bytes).describe(
        "The most that a skill's own files may take together. A larger skill is broken.",
      ),
      code_files: count
        .default(limits.code_files)
        .describe('The most files and folders that a skill may have. A skill with more is broken.'),
      dependency_bytes: bytes(limits.dependency_bytes).describe(
        "The most that a skill's dependencies may take once installed. A skill that needs more is broken.",
      ),
      install_ms: milliseconds
        .min(1)
        .default(limits.install_ms)
        .describe('How long one installation of dependencies may take. Past it, the skill is broken.'),
      install_script_ms: milliseconds
        .min(1)
        .default(limits.install_script_ms)
        .describe('How long the install scripts of one installation may take. Past it, the skill is broken.'),
      nesting: count
        .max(64)
        .default(limits.nesting)
        .describe(
          'How deeply calls may invoke each other, and how many events may follow from one call in a row. ' +
            'Past it, a call gets `DEPTH_EXCEEDED`.',
        ),
    })
    .prefault({})
    .describe('Limits for the whole project. Each skill also has limits in its manifest.'),
  http: z
    .strictObject({
      allowed_hosts: z
        .array(text)
        .default([])
        .describe(
          'Further names to accept in `Host`, such as that of a proxy. Loopback names and the ' +
            '`--host` value are always accepted. A server that listens beyond loopback also ' +
            "accepts any IP address and the machine's host name.",
        ),
      allowed_origins: z
        .array(text)
        .default([])
        .describe(
          'The origins of web pages that may call ' +
            "the API, beside the server's own. They " +
            'also get CORS headers. Another port of ' +
            '`localhost` is another origin.',
        ),
    })
    .prefault({})
    .describe(
      "The server checks `Host` and `Origin`, so that a web page cannot reach it through a visitor's " +
        'browser. Health checks are exempt.',
    ),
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
