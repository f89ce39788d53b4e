import { X509Certificate } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { runInNewContext } from 'node:vm';
import { expect, test, vi } from 'vitest';
import { instrument } from '../../src/authoring/testing/instrument.js';
import { Authority } from '../../src/egress/authority.js';
import { createMockSkillContext } from '../../dist/testing.js';

test('the mock context answers and records', async () => {
  const context = createMockSkillContext({
    userId: 'user',
    secrets: { KEY: 'k' },
    dependencies: { double: ({ n }) => n * 2, down: new Error('down') },
    files: { given: { content: 'hello', name: 'a.txt' } },
  });
  expect(context).toMatchObject({ userId: 'user', secrets: { KEY: 'k' }, attempt: 1, signal: { aborted: false } });
  context.logger.warn('%d left', 3);
  context.progress(1, 2);
  await context.emit('done', { at: new Date(0) });
  await context.token('billing');
  expect(await context.invoke('double@^1', { n: 2 })).toBe(4);
  await expect(context.invoke('down')).rejects.toThrow('down');
  await expect(context.invoke('toString')).rejects.toThrow('Nothing answers for "toString"');
  const copy = context.files.create({ name: 'b.txt' });
  await pipeline(context.files.open('given'), copy);
  expect(await context.files.describe(copy.ref)).toMatchObject({ name: 'b.txt', size: 5 });
  await expect(text(context.files.open('absent'))).rejects.toThrow('There is no file');
  expect(context.recorded).toMatchObject({
    logs: [{ level: 'warn', message: '3 left' }],
    progress: [{ done: 1, total: 2 }],
    events: [{ event: 'done', data: { at: '1970-01-01T00:00:00.000Z' } }],
    tokens: ['billing'],
    invocations: [{ id: 'double@^1', input: { n: 2 } }, { id: 'down' }, { id: 'toString' }],
    files: [{ ref: copy.ref, content: Buffer.from('hello') }],
  });
});

test("the mock's cache keeps copies, until they expire", async ({ onTestFinished }) => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const { cache, recorded } = createMockSkillContext({ cache: { given: 1 } });
  const list = [1];
  await cache.set('list', list, 60);
  list.push(2);
  expect(await cache.get('list')).toEqual([1]);
  vi.advanceTimersByTime(60_000);
  expect([await cache.get('list'), await cache.get('given')]).toEqual([undefined, 1]);
  expect(recorded.cache[0]).toEqual({ action: 'set', key: 'list', value: [1], ttlSeconds: 60 });
});

test('counters change neither what code does nor its lines', () => {
  const source = `'use strict'
    const seen = [(function () { return this })()]
    outer: for (const a of [1, 2]) for (const b of [1, 2]) { if (b > 1) continue outer; else if (a > 1) seen.push('x');else seen.push(a) }
    do seen.push((() => ({ a: 1 }))().a); while (false)
    switch (seen.length) { case 4: seen.push((x => y => x + y)(1)(2)); break
      default: seen.push('never') }
    for (let i = 0; i < 1; i++);seen.push(new Error().stack.match(/:(\\d+):/)[1])
    result(seen) // no newline follows`;
  const { code, lines } = instrument('a.js', source, '');
  const [results, later, hits] = [[], [], []];
  const globals = {
    result: (seen) => results.push(JSON.stringify(seen)),
    queueMicrotask: (task) => later.push(task),
    console: { debug: (ids) => hits.push(...ids.split(' ').map(Number)) },
  };
  for (const each of [source, code]) runInNewContext(each, { ...globals });
  for (const task of later) task();
  expect(results).toEqual(Array(2).fill('[null,1,"x",1,3,"7"]'));
  expect(lines.filter((_, id) => !hits.includes(id))).toEqual([6]);
});

test('each authority is a new one', async () => {
  const [one, other] = (await Promise.all(['A', 'A'].map((name) => Authority.create(name)))).map(
    ({ pem }) => new X509Certificate(pem),
  );
  expect([one.ca, one.verify(one.publicKey), one.verify(other.publicKey)]).toEqual([true, true, false]);
});
