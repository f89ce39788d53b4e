import { expect, test, vi } from 'vitest';
import { createMemoryCache } from '../../src/store/cache.js';
import { makeSkill, makeSnapshot, SCRIPTED, startRunner, WAIT } from './harness.js';

const SET = { code: "await context.cache.set('k', { n: 1 })" };
const GET = { code: "return (await context.cache.get('k')) ?? 'missing'" };
const AS_OTHER = { caller: { id: 'other', roles: [], door: 'http' } };

test('the cache is private to code, config and caller, unless it is shared', async () => {
  const { run } = startRunner();
  const skill = makeSkill(SCRIPTED);
  await run(skill, SET);
  expect(await run({ ...skill }, GET)).toEqual({ output: { n: 1 } });
  const strangers = [
    run(skill, GET, AS_OTHER),
    run({ ...skill, id: 'other' }, GET),
    run({ ...skill, config: { a: 1 } }, GET),
    run({ ...skill, code: { ...skill.code, ready: makeSnapshot(SCRIPTED) } }, GET),
  ];
  for (const result of await Promise.all(strangers)) expect(result).toEqual({ output: 'missing' });
  const shared = makeSkill(SCRIPTED, { cache: 'shared' });
  await run(shared, SET);
  expect(await run(shared, GET, AS_OTHER)).toEqual({ output: { n: 1 } });
});

test('entries expire and can be deleted, many at once work, and misuse fails only its call', async () => {
  const { run, children } = startRunner();
  const skill = makeSkill(SCRIPTED);
  const attempt = (code) => run(skill, { code });
  await attempt("await context.cache.set('k', 1, 0.05)");
  await vi.waitUntil(async () => (await run(skill, GET)).output === 'missing', WAIT);
  expect(await attempt(`${SET.code}; await context.cache.delete('k'); ${GET.code}`)).toEqual({ output: 'missing' });
  const many = `const keys = Array.from({ length: 500 }, (_, n) => n);
    await Promise.all(keys.map((n) => context.cache.set('k' + n, n)));
    return (await Promise.all(keys.map((n) => context.cache.get('k' + n)))).every((value, n) => value === n);`;
  expect(await attempt(many)).toEqual({ output: true });
  for (const [args, words] of [
    ['1, 1', /must be a string/],
    ["'k'.repeat(2000), 1", /key may take 1024 bytes/],
    ["'k', 'x'.repeat(2e6)", /value may take/],
    ["'k', 'x'.repeat(2e7)", /too large/],
    ["'k', { m: new Map() }", /value.m is a Map/],
    ["'k', 1, '60'", /ttlSeconds/],
  ]) {
    expect((await attempt(`await context.cache.set(${args})`)).error.message).toMatch(words);
  }
  await attempt('globalThis.kept = context');
  expect((await attempt("await kept.cache.get('k')")).error.message).toMatch(/after its call had ended/);
  expect(children).toHaveLength(1);
});

test('every caller reads what onInit cached, and changes it only for itself', async () => {
  const { run } = startRunner();
  const skill = makeSkill(`${SCRIPTED}; module.exports.onInit = ({ cache }) => cache.set('k', 'initial');`);
  expect(await run(skill, GET)).toEqual({ output: 'initial' });
  expect(await run(skill, { code: `${SET.code}; ${GET.code}` })).toEqual({ output: { n: 1 } });
  expect(await run(skill, { code: `await context.cache.delete('k'); ${GET.code}` })).toEqual({ output: 'missing' });
  expect(await run(skill, GET, AS_OTHER)).toEqual({ output: 'initial' });
});

test('the least recently used entries give way', async () => {
  const cache = createMemoryCache({ maxBytes: 3000 });
  for (const key of ['a', 'b', 'c']) await cache.set('scope', key, 'x'.repeat(1000));
  expect(await cache.get('scope', 'a')).toBeUndefined();
  expect(await cache.get('scope', 'c')).toHaveLength(1000);
});
