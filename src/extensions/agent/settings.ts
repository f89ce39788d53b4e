import * as z from 'zod';
import type { SettingsSection, SettingsWith } from '../../config/settings/section.js';
import { count, milliseconds, text } from '../../config/yaml/fields.js';
import { RESULT_CHARS } from './result-chars.js';

const llmKeys = {
  llm: z
    .strictObject({
      base_url: text
        .refine((address) => /^https?:\/\//i.test(address) && URL.canParse(address), 'an http or https URL')
        .describe('Write it as http://127.0.0.1:8080/v1.'),
      model: text,
      api_key: z.string().trim().optional(),
      temperature: z.number().min(0).max(2).optional(),
      timeout_ms: milliseconds.min(1).default(120_000),
      /** Counts the first. */
      max_attempts: count.max(10).default(3),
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
