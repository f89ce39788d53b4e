import type { ErrorGroup, Figures } from '../insight-shapes.js';
import { addRollup, durationAt, emptyRollup, type Rollup, timedCalls } from './rollup.js';

const TOP_ERRORS = 3;

export function sumOf(rollups: Rollup[]): Rollup {
  const sum = emptyRollup();
  for (const rollup of rollups) addRollup(sum, rollup);
  return sum;
}

export function figuresOf(rollup: Rollup): Figures {
  const { calls, succeeded, failed } = rollup;
  const timed = timedCalls(rollup);
  const percentile = (share: number): number | null => {
    const duration = durationAt(rollup, Math.ceil(timed * share));
    return duration ? rounded(duration.likely) : null;
  };
  return { calls, succeeded, failed, p50_ms: percentile(0.5), p95_ms: percentile(0.95) };
}

export function topErrorsOf({ causes }: Rollup): ErrorGroup[] {
  return Object.entries(causes)
    .sort(([, a], [, b]) => b[0] - a[0] || b[1] - a[1])
    .slice(0, TOP_ERRORS)
    .map(([key, [count, lastAt, call_id]]) => ({
      code: key.slice(0, key.indexOf(' ')) as ErrorGroup['code'],
      message: key.slice(key.indexOf(' ') + 1),
      count,
      last_at: new Date(lastAt).toISOString(),
      call_id,
    }));
}

export function rounded(value: number): number {
  return Number(value.toPrecision(3));
}
