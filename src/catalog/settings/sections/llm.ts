import * as z from 'zod';
import { RESULT_CHARS } from '../../../skill/settings/llm.js';
import { count, milliseconds, text } from '../../yaml/fields.js';

export const llmKeys = {
  llm: z
    .strictObject({
      base_url: text
        .refine(isPlainWebAddress, 'must be an http or https URL with no user or password')
        .describe('Write it as http://127.0.0.1:8080/v1, and give a key as api_key.'),
      model: text,
      api_key: z.string().trim().optional(),
      temperature: z.number().min(0).max(2).optional(),
      timeout_ms: milliseconds.min(1).default(120_000),
      max_attempts: count.max(10).default(3),
      max_steps: count.max(100).default(8),
      shortlist: count.max(50).default(8),
      result_chars: count.min(RESULT_CHARS.least).default(RESULT_CHARS.usual),
    })
    .optional(),
};

function isPlainWebAddress(address: string): boolean {
  if (!URL.canParse(address)) return false;
  const { protocol, username, password } = new URL(address);
  return /^https?:$/.test(protocol) && username === '' && password === '';
}
