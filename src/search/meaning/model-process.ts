import { messageOf } from '../../core/errors.js';
import { requireOptional } from '../../core/optional-package.js';
import { httpClient, type RequestOptions } from '../../egress/client.js';
import type { ModelPlan, ModelReply } from './local-model.js';

type Extractor = (text: string, options: object) => Promise<{ data: ArrayLike<number> }>;

interface Transformers {
  env: { fetch?: (url: string, init: RequestOptions) => Promise<Response> };
  pipeline(task: 'feature-extraction', model: string, options: object): Promise<Extractor>;
}

serve(JSON.parse(process.argv[2] as string) as ModelPlan);

function serve(plan: ModelPlan): void {
  let loading: Promise<Extractor> | undefined;
  let queue: Promise<unknown> = Promise.resolve();
  const answer = async (texts: string[]): Promise<ModelReply> => {
    const extract = await (loading ??= load(plan));
    const vectors: Float32Array[] = [];
    // One at a time: padding wastes work, and in a quantised model it makes a vector depend on its neighbours.
    for (const text of texts) {
      vectors.push(Float32Array.from((await extract(text, { pooling: plan.pooling, normalize: true })).data));
    }
    return { vectors };
  };
  process.on('message', (texts: string[]) => {
    queue = queue
      .then(() => answer(texts))
      .catch((error: unknown) => ({ error: messageOf(error) }))
      .then((reply) => process.send?.(reply));
  });
  process.on('disconnect', () => process.exit());
}

async function load({ model, dtype, dir, cacheDir }: ModelPlan): Promise<Extractor> {
  const transformers = requireOptional<Transformers>('@huggingface/transformers', {
    dir,
    purpose: 'A local embedding model',
  });
  // The parent limits how long a download may take.
  transformers.env.fetch = async (url, init) => {
    const reply = await httpClient.request(url, { ...init, followRedirects: true });
    // The package caches only an instance of the global class. Piping keeps the body alive once `reply` is collected.
    const body = reply.body?.pipeThrough(new TransformStream());
    return new Response(body, { status: reply.status, headers: [...reply.headers] });
  };
  return transformers.pipeline('feature-extraction', model, {
    dtype,
    cache_dir: cacheDir,
    session_options: { intraOpNumThreads: 1, interOpNumThreads: 1 },
  });
}
