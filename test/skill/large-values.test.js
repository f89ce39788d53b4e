import { expect, onTestFinished, test, vi } from 'vitest';
import { Cancellation } from '../../src/core/cancellation.js';
import { ByteBudget } from '../../src/core/large-values/byte-budget.js';
import { firstTurn, nextTurn } from '../../src/core/large-values/turns.js';
import { digestInput, digestInTurns } from '../../src/pipeline/journal/digest-input.js';
import { provideSecrets } from '../../src/pipeline/stages/provide-secrets.js';
import { parseJson, scanJson } from '../../src/schema/parse-json.js';
import { Mask } from '../../src/secrets/mask/mask.js';
import { watchPace } from '../../src/transports/http/pace.js';

const MIB = 1024 * 1024;

function useFakeClock() {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
}

test('callers take turns at a full budget, and a modest request passes the large ones', async () => {
  const budget = new ByteBudget(32 * MIB);
  const served = [];
  const take = async (owner, bytes = 16 * MIB) => {
    const release = await budget.take(owner, bytes, new Cancellation());
    served.push(owner);
    return release;
  };
  const [first, second] = [await take('a'), await take('b')];
  const waiting = ['a', 'a', 'a', 'c'].map((owner) => take(owner).then((release) => release()));
  (await take('a', MIB))();
  first();
  await Promise.all(waiting);
  second();
  expect(served).toEqual(['a', 'b', 'a', 'c', 'a', 'a', 'a']);
  expect(budget.held).toBe(0);
});

test('a wait for room ends with its caller, or in OVERLOADED', async () => {
  useFakeClock();
  const budget = new ByteBudget(32 * MIB);
  await budget.take('a', 100 * MIB, new Cancellation());
  const gone = new Cancellation();
  const codes = [gone, new Cancellation()].map((each) => budget.take('a', 8 * MIB, each).catch(({ code }) => code));
  gone.cancel('disconnected');
  vi.advanceTimersByTime(30_000);
  expect(await Promise.all(codes)).toEqual(['CANCELLED', 'OVERLOADED']);
  expect(budget.hasWaiters).toBe(false);
});

test.each([
  [0, false, true],
  [1000, false, false],
  [1000, true, true],
  [100_000, true, false],
])('a transfer of %i bytes a second, while others wait: %s, is ended: %s', (rate, othersWait, ended) => {
  useFakeClock();
  let position = 0;
  const onTooSlow = vi.fn();
  watchPace({ position: () => (position += rate), othersWait: () => othersWait, onTooSlow });
  vi.advanceTimersByTime(120_000);
  expect(onTooSlow).toHaveBeenCalledTimes(ended ? 1 : 0);
});

test('other work runs between turns, and begun values go before new ones', async () => {
  const order = [];
  const step = (name) => () => {
    order.push(name);
    setImmediate(() => order.push('other'));
  };
  await Promise.all([firstTurn().then(step('new')), nextTurn().then(step('begun'))]);
  expect(order).toEqual(['begun', 'other', 'new']);
});

test('values are counted without parsing, and text counts as one', () => {
  expect(scanJson('{"a":[1,[],{}],"b":"[,\\",{"}', Infinity).values).toBe(6);
  expect(() => parseJson(`[${'[],'.repeat(MIB)} not JSON`, 1000)).toThrow(/more than 1000 values/);
});

test('a secret is masked wherever it lies in a large output', async () => {
  const secret = 'sk-0123456789abcdef';
  const secrets = { forAttempt: async () => ({ granted: {}, mask: new Mask([secret]) }) };
  const stage = provideSecrets({ manifest: { required_secrets: ['KEY'] } }, secrets);
  const through = (output) => stage(async () => output)({ attempt: {}, cancellation: new Cancellation() });
  const rows = Array.from({ length: 10_000 }, (_, id) => ({ id, name: 'plain' }));
  expect(await through(rows)).toBe(rows);
  for (const output of [[...rows, secret], { [secret]: rows }, { rows, last: secret }, 'x'.repeat(300_000) + secret]) {
    const text = JSON.stringify(await through(output));
    expect([text.includes(secret), text.includes('[redacted]')]).toEqual([false, true]);
  }
});

test('a large input has the same digest in turns as at once', async () => {
  const rows = Array.from({ length: 20_000 }, (_, id) => ({ z: id, a: ['é', null], 7: undefined }));
  const wide = Object.fromEntries(rows.map(({ z }) => [z % 2 ? z : `k${z}`, z]));
  const input = { z: rows, 10: [1, rows, undefined, 'x'.repeat(300_000)], 9: wide, gone: undefined, at: new Date(0) };
  expect(await digestInTurns(input)).toBe(digestInput(input));
  expect(digestInput(input)).toBeDefined();
  expect(await digestInTurns({ rows, bad: Number.NaN })).toBeUndefined();
});
