import * as z from 'zod';
import { jsonObject, text } from '../../config/yaml/fields.js';
import type { Json } from '../../core/json.js';
import type { Example } from '../../core/manifest.js';

const json = z.unknown() as z.ZodType<Json>;
const headers = z.record(z.string(), z.string());

const cannedReply = z.strictObject({
  url: text.meta({
    description:
      'The request must have this scheme, host, port and path, and these query parameters, though it may ' +
      'have more. A `*` segment stands for any one segment.',
    fix: 'Give the whole URL, such as https://api.example.com/v1/users/7.',
  }),
  method: text
    .regex(/^[A-Za-z]+$/, 'a method such as GET')
    .optional()
    .meta({ description: 'The request must use this method.', defaultInWords: 'any method' }),
  when: z
    .strictObject({
      headers: headers.optional().describe('The request must hold these headers.'),
      json: json.optional().describe("The request's JSON must hold these fields."),
      body: z
        .string()
        .optional()
        .describe("The request's body must hold " + 'this text.'),
    })
    .optional()
    .meta({
      description: 'Further conditions that the request must meet to get this reply.',
      fix: 'Say what the request must hold, under headers, json or body.',
    }),
  status: z
    .int()
    .min(200)
    .max(599)
    .optional()
    .meta({ description: 'The HTTP status of the reply.', defaultInWords: '200' }),
  headers: headers.optional().describe('The headers of the reply.'),
  json: json
    .optional()
    .describe(
      "The reply's body, as a value that is sent as JSON. Without `json`, `body` or `file`, the body is " + 'empty.',
    ),
  body: z
    .string()
    .optional()
    .meta({ description: "The reply's body, as text.", fix: 'Give text. For a JSON reply, write "json".' }),
  file: text.optional().meta({
    description: "A file in the skill's folder that holds the reply's body.",
    fix: "Name a file in the skill's folder, such as test/reply.json.",
  }),
  fault: z
    .enum(['timeout', 'refused', 'reset'])
    .optional()
    .describe('Makes the connection fail in this way, in place of a reply.'),
});

const cannedCall = z.strictObject({
  skill: text.meta({
    description: 'The id of the dependency, or of the fallback, that this answer replaces.',
    fix: 'Give the id of a dependency, or of the fallback.',
  }),
  input: jsonObject.optional().describe('The answer is given only to a call whose input holds these fields.'),
  output: json.optional().describe('The output that the call gives.'),
  error: z
    .string()
    .trim()
    .toUpperCase()
    .regex(/^(INVALID_INPUT|SKILL_EXECUTION_FAILED|TIMEOUT)$/, 'INVALID_INPUT, SKILL_EXECUTION_FAILED or TIMEOUT')
    .optional()
    .describe('Makes the call fail with this code, which is `INVALID_INPUT`, `SKILL_EXECUTION_FAILED` or `TIMEOUT`.'),
  message: text.optional().describe('The message of that error.'),
});

export const exampleSchema = z.strictObject({
  name: text.optional().describe('Names the case in test reports.'),
  request: text.optional().describe('What a user might say to get this call. Search reads it.'),
  input: jsonObject.meta({
    description:
      "The input of the call. In a field with `format: file`, `'@test/scan.pdf'` sends that file of the " +
      "skill's folder.",
    fix: 'Give the input of the call, or {} for none.',
  }),
  output: json.optional().describe('The output must equal this value.'),
  output_includes: json
    .optional()
    .describe(
      'The output must hold these fields, at any depth, and may hold others. A list must have the same ' + 'length.',
    ),
  error: text.optional().describe('The call must fail with this error code. Without it, the call must succeed.'),
  error_includes: text.optional().describe("The error's message must hold this text."),
  boundary: z
    .boolean()
    .optional()
    .describe('With `true`, `skillyard test --strict` counts the example as a boundary case.'),
  config: jsonObject
    .optional()
    .describe('Settings for this test, which are laid over the defaults of `config_schema`.'),
  secrets: z
    .record(z.string(), z.string())
    .optional()
    .describe(
      'Made-up values of secrets by name, each of 8 characters or more. A required secret that is not given ' +
        'is `test-secret-NAME`.',
    ),
  folders: z
    .record(z.string(), text)
    .optional()
    .meta({
      description:
        'For each granted folder, by name, the folder of the skill whose copy fills it. Other folders start ' +
        'empty, and so does the data folder.',
      fix: 'Fill a folder from one of the skill, as in { docs: test/docs }.',
    }),
  http: z.array(cannedReply).optional().meta({
    description: "Canned replies that answer the skill's HTTP requests during the test.",
    fix: 'Write a list of replies, each as "- url: ...".',
  }),
  dependencies: z.array(cannedCall).optional().meta({
    description: 'Canned answers for the skills that this one calls. A skill that has none runs for real, from a copy.',
    fix: 'Write a list of answers, each as "- skill: ...".',
  }),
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
