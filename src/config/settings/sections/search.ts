import * as z from 'zod';
import { count, text } from '../../yaml/fields.js';
import { DEFAULTS } from '../defaults.js';

const embedder = z.strictObject({
  /** With `base_url`, the endpoint's name for it. Without, a model on huggingface.co or a folder. */
  model: text.describe('Name a model, such as Xenova/all-MiniLM-L6-v2.'),
  base_url: z
    .url({ protocol: /^https?$/ })
    .optional()
    .describe('Give the address that comes before /embeddings, such as http://127.0.0.1:11434/v1.'),
  api_key: z.string().trim().optional(),
  query_prefix: z.string().default(''),
  skill_prefix: z.string().default(''),
  timeout_ms: count.max(600_000).default(5000),
  /** The most texts in one request to an endpoint. */
  batch_size: count.max(2048).default(32),
  dtype: z.enum(['q8', 'fp16', 'fp32']).default('q8'),
  pooling: z.enum(['mean', 'cls']).default('mean'),
});

export const searchKeys = {
  search: z
    .strictObject({ embedder: embedder.optional(), enrich: z.boolean().default(DEFAULTS.search.enrich) })
    .prefault({}),
};

export type EmbedderSettings = z.output<typeof embedder>;
