import type { ErrorGroup, Figures } from '../insight-shapes.js';
import { addTally, durationAt, emptyTally, type Tally, timedCalls } from './rollup.js';

const TOP_ERRORS = 3;

export function sumOf(tallies: Tally[]): Tally {
  const sum = emptyTally();
  for (const tally of tallies) addTally(sum, tally);
  return sum;
}

export function figuresOf(tally: Tally): Figures {
  const { calls, succeeded, failed } = tally;
  const timed = timedCalls(tally);
  const percentile = (share: number): number | null => {
    const duration = durationAt(tally, Math.ceil(timed * share));
    return duration ? rounded(duration.likely) : null;
  };
  return { calls, succeeded, failed, p50_ms: percentile(0.5), p95_ms: percentile(0.95) };
}

export function topErrorsOf({ causes }: Tally): ErrorGroup[] {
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
