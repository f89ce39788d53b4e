import { describe, expect, test } from 'vitest';
import { createMemoryCache } from '../../src/store/cache.js';
import { until } from '../support/until.js';
import { startShared } from './shared-nodes.js';

/** Each gives two ways to one cache. */
const KINDS = {
  memory: async (maxBytes) => Array(2).fill(createMemoryCache({ maxBytes })),
  async redis(cache_bytes) {
    const { join } = await startShared({ limits: { cache_bytes } });
    return [(await join()).shared.cache, (await join()).shared.cache];
  },
};

describe.each(Object.entries(KINDS))('the cache in %s', (_kind, open) => {
  test('keeps any text under its scope and key, until it is deleted or expires', async () => {
    const [a, b] = await open(2 ** 22);
    const entries = [
      ['s', 'k', '"天气 🌦"'],
      ['s', '', ''],
      ['sk', '', '1'],
      ['s', '\ud800', '2'],
      ['s', '\ud801', '3'],
      ['s', 'k'.repeat(1024), 'x'.repeat(2 ** 20)],
    ];
    for (const entry of entries) await a.set(...entry);
    for (const [scope, key, value] of entries) expect(await b.get(scope, key)).toBe(value);
    await b.delete('s', 'k');
    await b.delete('s', 'never set');
    expect(await a.get('s', 'k')).toBeUndefined();

    await a.set('s', 'renewed', '1', 20);
    await b.set('s', 'renewed', '2');
    await a.set('s', 'far', '1', 9e14);
    await a.set('s', 'brief', '1', 20.5);
    await until(async () => (await b.get('s', 'brief')) === undefined);
    expect([await a.get('s', 'renewed'), await a.get('s', 'far')]).toEqual(['2', '1']);

    await expect(a.get('s', 'k'.repeat(1025))).rejects.toMatchObject({ code: 'TOO_LARGE' });
    await expect(a.set('s', 'k', 'x'.repeat(2 ** 20 + 1))).rejects.toMatchObject({ code: 'TOO_LARGE' });
  });

  test('stays within its bytes, and the least recently used give way', async () => {
    const [a, b] = await open(3500);
    const kept = async () =>
      (await Promise.all(['a', 'b', 'c', 'd'].map(async (key) => (await a.get('s', key)) && key))).join('');
    for (const key of 'aaaabc') await a.set('s', key, 'x'.repeat(1000));
    await b.get('s', 'a');
    await b.set('s', 'd', 'x'.repeat(1000));
    expect(await kept()).toBe('acd');
    await b.set('s', 'c', 'x'.repeat(4000));
    expect(await kept()).toBe('ad');
    await b.set('s', 'b', 'x'.repeat(3000));
    expect(await kept()).toBe('b');
  });
});

test('Redis sees neither keys nor values, and clusters of other names share nothing', async () => {
  const { join } = await startShared();
  const [{ shared, redis }, other] = [await join(), await join('other')];
  await shared.cache.set('scope', 'the-key', 'the-value');
  const stored = Object.entries(await redis.client.hgetall('test:cache:values'));
  expect(stored).toHaveLength(1);
  expect(stored.join()).not.toMatch(/the-key|the-value/);
  expect(await other.shared.cache.get('scope', 'the-key')).toBeUndefined();
});
