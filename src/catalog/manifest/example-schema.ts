import * as z from 'zod';
import { jsonObject, text } from '../../config/yaml/fields.js';
import type { Json } from '../../core/json.js';
import type { Example } from '../../core/manifest.js';

const json = z.unknown() as z.ZodType<Json>;
const headers = z.record(z.string(), z.string());

const cannedReply = z.strictObject({
  url: text.describe('Give the whole URL, such as https://api.example.com/v1/users/7.'),
  method: text.regex(/^[A-Za-z]+$/, 'a method such as GET').optional(),
  when: z
    .strictObject({ headers: headers.optional(), json: json.optional(), body: z.string().optional() })
    .optional()
    .describe('Say what the request must hold, under headers, json or body.'),
  status: z.int().min(200).max(599).optional(),
  headers: headers.optional(),
  json: json.optional(),
  body: z.string().optional().describe('Give text. For a JSON reply, write "json".'),
  file: text.optional().describe("Name a file in the skill's folder, such as test/reply.json."),
  fault: z.enum(['timeout', 'refused', 'reset']).optional(),
});

const cannedCall = z.strictObject({
  skill: text.describe('Give the id of a dependency, or of the fallback.'),
  input: jsonObject.optional(),
  output: json.optional(),
  error: z
    .string()
    .trim()
    .toUpperCase()
    .regex(/^(INVALID_INPUT|SKILL_EXECUTION_FAILED|TIMEOUT)$/, 'INVALID_INPUT, SKILL_EXECUTION_FAILED or TIMEOUT')
    .optional(),
  message: text.optional(),
});

export const exampleSchema = z.strictObject({
  name: text.optional(),
  request: text.optional(),
  input: jsonObject.describe('Give the input of the call, or {} for none.'),
  output: json.optional(),
  output_includes: json.optional(),
  error: text.optional(),
  error_includes: text.optional(),
  boundary: z.boolean().optional(),
  config: jsonObject.optional(),
  secrets: z.record(z.string(), z.string()).optional(),
  folders: z
    .record(z.string(), text)
    .optional()
    .describe('Fill a folder from one of the skill, as in { docs: test/docs }.'),
  http: z.array(cannedReply).optional().describe('Write a list of replies, each as "- url: ...".'),
  dependencies: z.array(cannedCall).optional().describe('Write a list of answers, each as "- skill: ...".'),
});

export type WrittenExample = z.output<typeof exampleSchema>;
export type CannedReply = z.output<typeof cannedReply>;
export type CannedCall = z.output<typeof cannedCall>;

/** Callers and models see examples, so test secrets, mock replies and the failures that those cause are left out. */
export function forCallers(examples: WrittenExample[]): Example[] {
  return examples
    .filter(({ error, http, dependencies }) => error === undefined || !(http || dependencies))
    .map(({ input, output, error, request }) => ({
      input,
      ...(output !== undefined && { output }),
      ...(error !== undefined && { error }),
      ...(request !== undefined && { request }),
    }));
}
