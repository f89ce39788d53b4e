import * as z from 'zod';
import type { SettingsSection, SettingsWith } from '../../config/settings/section.js';
import { count, jsonObject, milliseconds, text } from '../../config/yaml/fields.js';
import { RESULT_CHARS } from './result-chars.js';

/** Skillyard writes these itself, and reads an answer that comes whole. */
const OWN_FIELDS = ['model', 'messages', 'tools', 'stream'];

const llmKeys = {
  llm: z
    .strictObject({
      base_url: text
        .refine((address) => /^https?:\/\//i.test(address) && URL.parse(address) !== null, 'an http or https URL')
        .meta({
          description: 'The address of the endpoint, such as `http://127.0.0.1:8080/v1`.',
          fix: 'Write it as http://127.0.0.1:8080/v1.',
        }),
      model: text.describe("The endpoint's name for the model."),
      api_key: z
        .string()
        .trim()
        .optional()
        .describe('The key for the endpoint. It is sent as a bearer token, and kept out of messages.'),
      temperature: z
        .number()
        .min(0)
        .max(2)
        .optional()
        .meta({ description: 'The sampling temperature.', defaultInWords: "the endpoint's" }),
      extra_body: jsonObject
        .refine((body) => !OWN_FIELDS.some((field) => field in body), `fields other than ${OWN_FIELDS.join(', ')}`)
        .optional()
        .describe(
          'More fields for each request, as in `{ reasoning_effort: none }` or `{ enable_thinking: false }`. ' +
            'It cannot set `model`, `messages`, `tools` or `stream`.',
        ),
      timeout_ms: milliseconds
        .min(1)
        .default(120_000)
        .describe('How long one request may take. A timeout is not retried.'),
      max_attempts: count
        .max(10)
        .default(3)
        .describe(
          'The most attempts at one request, counting the first. Lost connections and the statuses 408, 409, ' +
            '429 and 5xx are tried again.',
        ),
      max_wait_ms: milliseconds
        .default(120_000)
        .describe(
          'The longest wait that `retry-after-ms` or `Retry-After` may ask for. A longer one fails at once, ' +
            'with `details.retry_after_ms`.',
        ),
      max_steps: count.max(100).default(8).describe('The most requests to the model in one `ask`.'),
      shortlist: count
        .max(50)
        .default(8)
        .describe(
          'How many skills search picks for the model to choose from. If no more than this are eligible, all ' +
            'are offered.',
        ),
      result_chars: count
        .min(RESULT_CHARS.least)
        .default(RESULT_CHARS.usual)
        .describe(
          'A result with more characters than this is shortened, and the model gets the tool `readResult` ' +
            'for the rest.',
        ),
    })
    .optional()
    .describe(
      'The language model that `skillyard ask` and `skillyard generate` use, at an OpenAI-compatible ' + 'endpoint.',
    ),
};

/** An OpenAI-compatible endpoint, and how `ask` uses it. */
export type LlmEndpoint = NonNullable<z.output<typeof llmKeys.llm>>;

export type AgentSettings = SettingsWith<typeof llmKeys>;

export const section: SettingsSection<AgentSettings> = { keys: llmKeys };
