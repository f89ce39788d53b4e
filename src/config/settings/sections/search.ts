import * as z from 'zod';
import { count, text } from '../../yaml/fields.js';
import { DEFAULTS } from '../defaults.js';

const embedder = z.strictObject({
  model: text.meta({
    description:
      "With `base_url`, this is the endpoint's name for the model. Without it, this is a model on " +
      'huggingface.co or a folder, which runs on this machine.',
    fix: 'Name a model, such as Xenova/all-MiniLM-L6-v2.',
  }),
  base_url: z
    .url({ protocol: /^https?$/ })
    .optional()
    .meta({
      description:
        "The address of an OpenAI-compatible endpoint, up to `/embeddings`. It is sent the skills' text and " +
        'every query. Redirects are not followed.',
      fix: 'Give the address that comes before /embeddings, such as http://127.0.0.1:11434/v1.',
    }),
  api_key: z.string().trim().optional().describe('The key for the endpoint.'),
  query_prefix: z
    .string()
    .default('')
    .describe("Text to put before each query, for models that want it. E5 takes `'query: '`."),
  skill_prefix: z
    .string()
    .default('')
    .describe("Text to put before each skill's text, for models that want it. E5 takes `'passage: '`."),
  timeout_ms: count
    .max(600_000)
    .default(5000)
    .describe(
      'How long embedding a query may take. A batch of skills may take 12 times as long, and loading a local ' +
        'model 10 minutes.',
    ),
  batch_size: count
    .max(2048)
    .default(32)
    .describe(
      'The most texts in one request to an endpoint. After a 400, 413 or 422, it is halved until the ' +
        'endpoint takes it.',
    ),
  dtype: z.enum(['q8', 'fp16', 'fp32']).default('q8').describe("The precision of a local model's weights."),
  pooling: z.enum(['mean', 'cls']).default('mean').describe("How a local model's token vectors are joined into one."),
});

export const searchKeys = {
  search: z
    .strictObject({
      embedder: embedder.optional().describe('The embedding model that adds search by meaning.'),
      enrich: z
        .boolean()
        .default(DEFAULTS.search.enrich)
        .describe(
          'With `true`, the model under `llm` writes further ' + 'text for each skill, which search then reads.',
        ),
    })
    .prefault({})
    .describe('How skills are found. Without it, search goes by words alone.'),
};

export type EmbedderSettings = z.output<typeof embedder>;
