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
        .refine((address) => /^https?:\/\//i.test(address) && URL.canParse(address), 'an http or https URL')
        .describe('Write it as http://127.0.0.1:8080/v1.'),
      model: text,
      api_key: z.string().trim().optional(),
      temperature: z.number().min(0).max(2).optional(),
      /** More fields of each request, such as `reasoning_effort`. */
      extra_body: jsonObject
        .refine((body) => !OWN_FIELDS.some((field) => field in body), `fields other than ${OWN_FIELDS.join(', ')}`)
        .optional(),
      timeout_ms: milliseconds.min(1).default(120_000),
      /** Counts the first. */
      max_attempts: count.max(10).default(3),
      /** The longest wait before another attempt that the endpoint may ask for. */
      max_wait_ms: milliseconds.default(120_000),
      max_steps: count.max(100).default(8),
      shortlist: count.max(50).default(8),
      result_chars: count.min(RESULT_CHARS.least).default(RESULT_CHARS.usual),
    })
    .optional(),
};

/** An OpenAI-compatible endpoint, and how `ask` uses it. */
export type LlmEndpoint = NonNullable<z.output<typeof llmKeys.llm>>;

export type AgentSettings = SettingsWith<typeof llmKeys>;

export const section: SettingsSection<AgentSettings> = { keys: llmKeys };
