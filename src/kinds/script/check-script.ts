import * as z from 'zod';
import { idleKeys } from '../../catalog/manifest/idle-keys.js';
import type { KindContext } from '../../catalog/manifest/manifest-kind.js';
import { rule } from '../../config/settings/sections/access.js';
import type { JsonObject } from '../../core/json.js';
import type { Manifest } from '../../core/manifest.js';

const MAX_CODE_CHARS = 100_000;

export const scriptSchema = z
  .strictObject({
    skills: z.array(rule).min(1).describe("List the skills that a script may call, as in ['*'] or ['tag:crm']."),
    max_calls: z.int().min(1).max(100_000).default(2000).describe('Give a number of calls, up to 100000.'),
  })
  .describe("Write script: { skills: ['*'] }.");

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

export function checkScript(_manifest: Manifest, written: JsonObject, { findings }: KindContext): Partial<Manifest> {
  findings.push(...idleKeys(['input_schema', 'output_schema'], written, 'script'));
  return { script: scriptSchema.parse(written.script), input_schema: INPUT_SCHEMA, output_schema: OUTPUT_SCHEMA };
}
