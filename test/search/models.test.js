import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { makeProject, writeFiles } from '../support/project.js';
import { OPERATOR, openProject, startProject } from '../support/runtime.js';
import { until } from '../support/until.js';
import { described, idsFound, SKILLS, settings, startChat, startEmbedder } from './fixtures.js';
import { EMBEDDING_MODULES, MODEL } from './retrieval-sets.js';

const warnings = (logs) => logs.filter(({ level }) => level === 'warn').map(({ message }) => message);

test('an endpoint adds meaning, and is sent each text once', async () => {
  const { state, embedder } = await startEmbedder();
  const { runtime, dir } = await startProject(SKILLS, settings({ search: { embedder } }));
  expect(state.texts).toEqual([]);
  expect((await idsFound(runtime, 'drizzle'))[0]).toBe('forecast');
  expect(state.authorization).toBe('Bearer key-of-the-test');

  state.texts.length = 0;
  writeFiles(dir, described('wallet', 'Counts cash.'));
  await until(() => state.texts.length > 0);
  expect(await idsFound(runtime, 'cash', { limit: 2 })).toEqual(['wallet', 'exchange']);
  await runtime.close();

  const again = await openProject(dir, { longLived: false });
  expect((await idsFound(again.runtime, 'drizzle'))[0]).toBe('forecast');
  expect(state.texts).toEqual(['wallet: Counts cash.', 'cash', 'drizzle']);

  expect(await idsFound(again.runtime, '熔断器')).toEqual(['breaker-state']);
  expect(state.texts).not.toContain('熔断器');
});

test('a failing embedder leaves words, says so once, and is tried again later', async () => {
  const { state, embedder } = await startEmbedder();
  const files = settings({ search: { embedder: { ...embedder, timeout_ms: 1000 } } });
  const { runtime, logs } = await openProject(makeProject(SKILLS, files), { longLived: false });
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() });
  onTestFinished(() => vi.useRealTimers());
  const later = (change) => {
    Object.assign(state, change);
    vi.setSystemTime(Date.now() + 31_000);
    return idsFound(runtime, 'drizzle');
  };

  expect(await later({ status: 401 })).toEqual([]);
  expect(await idsFound(runtime, 'weather')).toEqual(['forecast']);
  expect(warnings(logs)).toEqual([expect.stringMatching(/words alone.*401.*api_key/)]);
  await expect(runtime.search.evaluate(OPERATOR)).rejects.toThrow(/embedder failed.*401/);
  await later({ status: 307 });
  expect(warnings(logs).at(-1)).toContain('answered 307');
  expect((await later({ status: 200 }))[0]).toBe('forecast');

  expect(await later({ hangs: true })).toEqual([]);
  expect(warnings(logs).at(-1)).toMatch(/no answer in 1000 ms/);
  expect(await later({ hangs: false, padding: 2 })).toEqual([]);
  expect(warnings(logs).at(-1)).toMatch(/had 3 dimensions and now have 5/);
  expect((await later({}))[0]).toBe('forecast');
  expect(JSON.stringify(logs)).not.toContain(embedder.api_key);
});

test('a local model without its package says what to install', async () => {
  const dir = makeProject(SKILLS, settings({ search: { embedder: { model: MODEL } } }));
  const { runtime, logs } = await openProject(dir, { longLived: false });
  expect(await idsFound(runtime, 'weather')).toEqual(['forecast']);
  expect(warnings(logs)).toEqual([expect.stringContaining('npm install @huggingface/transformers')]);
});

test.skipIf(!EMBEDDING_MODULES)('a real English model finds by meaning, and leaves Chinese to words', async () => {
  vi.stubEnv('NODE_EXTRA_CA_CERTS', process.env.SKILLYARD_TEST_CA_CERTS);
  const dir = makeProject(SKILLS, settings({ search: { embedder: { model: MODEL } } }));
  symlinkSync(EMBEDDING_MODULES, join(dir, 'node_modules'));
  const { runtime, logs } = await openProject(dir, { longLived: false });
  expect((await idsFound(runtime, 'is it going to snow'))[0]).toBe('forecast');
  expect((await idsFound(runtime, 'euros for pounds'))[0]).toBe('exchange');
  expect(await idsFound(runtime, '熔断器')).toEqual(['breaker-state']);
  expect(logs.at(-1).message).toContain('not multilingual');
  expect(warnings(logs)).toEqual([]);
});

test('likely requests are written in the background, once, and without sight of the examples', async () => {
  const { bodies, llm } = await startChat((body) => ({
    content: JSON.stringify(body).includes('weather') ? 'Here they are:\n1. Is picnic day sunny?' : '- Other',
  }));
  const { runtime, dir } = await startProject(SKILLS, settings({ llm, search: { enrich: true } }));
  await until(async () => (await idsFound(runtime, 'picnic'))[0] === 'forecast');
  await runtime.close();

  const again = await openProject(dir, { longLived: false });
  expect(await idsFound(again.runtime, 'picnic')).toEqual(['forecast']);
  expect(bodies).toHaveLength(3);
  expect(JSON.stringify(bodies)).not.toContain('umbrella');
});
