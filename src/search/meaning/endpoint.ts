import type { EmbedderSettings } from '../../config/settings/sections/search.js';
import { messageOf } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import { httpClient } from '../../egress/client.js';
import { batchesOf } from '../pacing.js';
import { type Embedder, similarity } from './embedder.js';

const ADVICE: Record<number, string> = {
  401: 'Check search.embedder.api_key',
  403: 'Check search.embedder.api_key',
  404: 'Check search.embedder.model, and that base_url ends just before /embeddings',
};

/** How endpoints refuse a batch that is too large. Their messages have nothing in common. */
const MAYBE_TOO_MANY = [400, 413, 422];

class BatchRefused extends Error {}

/** An OpenAI-compatible `/embeddings`. Its errors quote neither address nor reply, as either may hold the key. */
export class Endpoint implements Embedder {
  /** Shrinks to what the endpoint has been found to take. */
  batchSize: number;
  readonly #settings: EmbedderSettings;
  readonly #url: URL;
  readonly #requests = new Set<AbortController>();

  constructor(baseUrl: string, settings: EmbedderSettings) {
    this.#settings = settings;
    this.batchSize = settings.batch_size;
    this.#url = new URL(baseUrl);
    this.#url.pathname = this.#url.pathname.replace(/(\/embeddings)?\/*$/, '/embeddings');
  }

  async embed(texts: string[], timeoutMs: number): Promise<Float32Array[]> {
    const request = new AbortController();
    const timer = setTimeout(() => request.abort(), timeoutMs);
    this.#requests.add(request);
    try {
      return await this.#embedInBatches(texts, this.batchSize, request.signal);
    } catch (error) {
      throw new Error(request.signal.aborted ? `the endpoint gave no answer in ${timeoutMs} ms` : messageOf(error));
    } finally {
      clearTimeout(timer);
      this.#requests.delete(request);
    }
  }

  async close(): Promise<void> {
    for (const request of this.#requests) request.abort();
  }

  /** A smaller size is kept only once it has worked, since the refusal may have had another cause. */
  async #embedInBatches(texts: string[], size: number, signal: AbortSignal): Promise<Float32Array[]> {
    const vectors: Float32Array[] = [];
    for (const batch of batchesOf(texts, size)) {
      try {
        vectors.push(...vectorsIn(await this.#post(batch, signal), batch.length));
      } catch (error) {
        if (!(error instanceof BatchRefused) || batch.length === 1) throw error;
        const half = Math.ceil(batch.length / 2);
        vectors.push(...(await this.#embedInBatches(texts.slice(vectors.length), half, signal)));
        this.batchSize = Math.min(this.batchSize, half);
        break;
      }
    }
    return vectors;
  }

  async #post(input: string[], signal: AbortSignal): Promise<unknown> {
    const { model, api_key } = this.#settings;
    const response = await httpClient
      .request(this.#url, {
        method: 'POST',
        headers: { 'content-type': 'application/json', ...(api_key && { authorization: `Bearer ${api_key}` }) },
        body: JSON.stringify({ model, input }),
        signal,
      })
      .catch(({ cause }: { cause?: { code?: string } }) => {
        throw new Error(`the endpoint cannot be reached (${cause?.code ?? 'check base_url and api_key'})`);
      });
    if (response.ok) return response.json().catch(() => undefined);
    await response.body?.cancel();
    const message = [`the endpoint answered ${response.status}`, ADVICE[response.status] ?? []].flat().join('. ');
    throw MAYBE_TOO_MANY.includes(response.status) ? new BatchRefused(message) : new Error(message);
  }
}

function vectorsIn(reply: unknown, count: number): Float32Array[] {
  const items = isObject(reply) && Array.isArray(reply.data) ? reply.data.filter(isObject) : [];
  const vectors = items
    .sort((a, b) => Number(a.index ?? 0) - Number(b.index ?? 0))
    .map(({ embedding }) => Float32Array.from(Array.isArray(embedding) ? embedding : [], Number));
  const lengths = vectors.map((vector) => Math.sqrt(similarity(vector, vector)));
  if (vectors.length !== count || !lengths.every((length) => length > 0 && length < Infinity)) {
    throw new Error("the endpoint's answer does not hold one embedding for each text");
  }
  return vectors.map((vector, at) => vector.map((value) => value / (lengths[at] as number)));
}
