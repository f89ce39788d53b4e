import { afterEach, expect, test, vi } from 'vitest';
import { backoff } from '../../src/core/backoff.js';

afterEach(() => vi.restoreAllMocks());

test('a delay grows by its factor up to its maximum', () => {
  const delays = (schedule) => [0, 1, 2, 3, 4, 5000].map((failures) => backoff(schedule, failures));
  expect(delays({ firstMs: 100, maxMs: 500 })).toEqual([100, 100, 200, 400, 500, 500]);
  expect(delays({ firstMs: 10, maxMs: 1000, factor: 4 })).toEqual([10, 10, 40, 160, 640, 1000]);
  expect(delays({ firstMs: 0, maxMs: 1000 })).toEqual([0, 0, 0, 0, 0, 0]);
});

test('jitter shortens or lengthens a delay, also at the maximum', () => {
  vi.spyOn(Math, 'random').mockReturnValue(0.5);
  expect(backoff({ firstMs: 100, maxMs: 400, jitter: -0.5 }, 9)).toBe(300);
  expect(backoff({ firstMs: 100, maxMs: 400, jitter: 0.5 }, 1)).toBe(125);
});
