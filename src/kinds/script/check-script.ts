import * as z from 'zod';
import { rule } from '../../config/settings/sections/access.js';
import type { JsonObject } from '../../core/json.js';
import type { Manifest } from '../../core/manifest.js';

const MAX_CODE_CHARS = 100_000;

export const scriptSchema = z
  .strictObject({
    skills: z
      .array(rule)
      .min(1)
      .meta({
        description:
          'The skills that a script may call. Each item is an id, a pattern with `*`, `tag:NAME` or ' +
          '`group:NAME`, as in a role.',
        fix: "List the skills that a script may call, as in ['*'] or ['tag:crm'].",
      }),
    max_calls: z
      .int()
      .min(1)
      .max(100_000)
      .default(2000)
      .meta({ description: 'How many calls one script may make.', fix: 'Give a number of calls, up to 100000.' }),
  })
  .meta({
    description: 'Makes the skill run a script that its caller writes, which calls other skills.',
    fix: "Write script: { skills: ['*'] }.",
  });

/** All that a model is taught. Each word here is paid for in every conversation. */
const HOW_TO_WRITE =
  "The body of an async function, in TypeScript or JavaScript. `await skills['some-id'](input)` gives that skill's " +
  'output, or throws an error with a `code`. Promise.all works. You see only what you `return` and console.log, so ' +
  'filter and join here. No imports, files or network, and nothing is kept between runs.';

const INPUT_SCHEMA = {
  type: 'object',
  properties: { code: { type: 'string', minLength: 1, maxLength: MAX_CODE_CHARS, description: HOW_TO_WRITE } },
  required: ['code'],
  additionalProperties: false,
};

const TEXT = { type: 'string' };
const CALL = {
  type: 'object',
  properties: { skill: TEXT, call_id: TEXT, outcome: TEXT },
  required: ['skill', 'outcome'],
};
const OUTPUT_SCHEMA = {
  type: 'object',
  properties: { result: {}, logs: { type: 'array', items: TEXT }, calls: { type: 'array', items: CALL } },
  required: ['result', 'logs', 'calls'],
};

export function checkScript(_manifest: Manifest, written: JsonObject): Partial<Manifest> {
  return { script: scriptSchema.parse(written.script), input_schema: INPUT_SCHEMA, output_schema: OUTPUT_SCHEMA };
}
