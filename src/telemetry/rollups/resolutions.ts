import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../core/durations.js';
import type { Range } from '../insight-shapes.js';
import { startOf } from './batch.js';

/** Coarsest first. Each is kept a little longer than any window reads it. */
export const RESOLUTIONS = [
  { ms: DAY_MS, keepMs: 9 * DAY_MS },
  { ms: 6 * HOUR_MS, keepMs: 8 * DAY_MS },
  { ms: HOUR_MS, keepMs: 26 * HOUR_MS },
  { ms: 10 * MINUTE_MS, keepMs: 7 * HOUR_MS },
  { ms: MINUTE_MS, keepMs: 70 * MINUTE_MS },
];

/** Whole steps of one resolution. `end` is the end of the last. */
export interface Window {
  start: number;
  end: number;
  stepMs: number;
}

const STEPS: Record<Range, [stepMs: number, count: number]> = {
  '1h': [MINUTE_MS, 60],
  '6h': [10 * MINUTE_MS, 36],
  '24h': [HOUR_MS, 24],
  '7d': [6 * HOUR_MS, 28],
};

export function windowOf(range: Range, now: number): Window {
  const [stepMs, count] = STEPS[range];
  const end = startOf(now, stepMs) + stepMs;
  return { start: end - count * stepMs, end, stepMs };
}

export function weekBeforeToday(now: number): Window {
  const end = startOf(now, DAY_MS);
  return { start: end - 7 * DAY_MS, end, stepMs: DAY_MS };
}

export function stepsOf({ start, end, stepMs }: Window): number[] {
  return Array.from({ length: (end - start) / stepMs }, (_, step) => start + step * stepMs);
}

/** The fewest stored steps that hold the calls of a window which runs up to now. */
export function coverOf({ start, end, stepMs }: Window): [resolutionMs: number, start: number][] {
  const cover: [number, number][] = [];
  for (let at = start; at < end; ) {
    const resolutionMs = RESOLUTIONS.find(({ ms }) => at % ms === 0)?.ms ?? stepMs;
    cover.push([resolutionMs, at]);
    at += resolutionMs;
  }
  return cover;
}
