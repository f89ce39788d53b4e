import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { searchKeys } from '../../src/config/settings/sections/search.js';
import { Endpoint } from '../../src/search/meaning/endpoint.js';
import { startMock } from '../support/mock-server.js';

const TEXTS = Array.from({ length: 32 }, (_, at) => String(at));

async function startEndpoint(most, more) {
  const sizes = [];
  const { url } = await startMock(async (request, response) => {
    const { input } = await json(request);
    sizes.push(input.length);
    if (input.length > most) return response.writeHead(400).end();
    response.end(JSON.stringify({ data: input.map((text, index) => ({ index, embedding: [Number(text), 1] })) }));
  });
  const { embedder } = searchKeys.search.parse({ embedder: { model: 'm', base_url: url, ...more } });
  return { sizes, endpoint: new Endpoint(url, embedder) };
}

test('batches shrink to what the endpoint takes, and stay so', async () => {
  const { sizes, endpoint } = await startEndpoint(10);
  const vectors = await endpoint.embed(TEXTS, 30_000);
  expect(vectors.map(([x, y]) => String(Math.round(x / y)))).toEqual(TEXTS);
  expect(sizes).toEqual([32, 16, 8, 8, 8, 8]);
  expect(endpoint.batchSize).toBe(8);
});

test('batch_size sets the size, and a refusal for another cause leaves it', async () => {
  const { sizes, endpoint } = await startEndpoint(0, { batch_size: 10 });
  await expect(endpoint.embed(TEXTS, 30_000)).rejects.toThrow('answered 400');
  expect(sizes).toEqual([10, 5, 3, 2, 1]);
  expect(endpoint.batchSize).toBe(10);
});
