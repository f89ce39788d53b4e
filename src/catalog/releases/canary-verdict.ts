export interface Sample {
  failed: boolean;
  durationMs: number;
}

const MIN_FAILURES = 5;
const MIN_RATE_GAP = 0.05;
/** The test runs every second, so its rate of false positives must be very low. */
const MIN_Z = 3.5;
/** Where the current version has too few calls to tell, it counts as sound. */
const ASSUMED_CALLS = 20;
const MIN_TIMED_CALLS = 10;
const MIN_SLOWDOWN_MS = 50;

/** Says why the candidate is clearly worse than the current version, if it is. */
export function judgeCanary(candidate: Sample[], current: Sample[]): string | undefined {
  return judgeErrors(candidate, current) ?? judgeLatency(candidate, current);
}

function judgeErrors(candidate: Sample[], current: Sample[]): string | undefined {
  const failures = candidate.filter(({ failed }) => failed).length;
  if (failures < MIN_FAILURES) return undefined;
  const currentFailures = current.filter(({ failed }) => failed).length;
  const currentCalls = currentFailures === 0 ? Math.max(current.length, ASSUMED_CALLS) : current.length;
  const gap = failures / candidate.length - currentFailures / currentCalls;
  // A two-proportion z-test.
  const pooled = (failures + currentFailures) / (candidate.length + currentCalls);
  const spread = Math.sqrt(pooled * (1 - pooled) * (1 / candidate.length + 1 / currentCalls));
  if (gap < MIN_RATE_GAP || gap < MIN_Z * spread) return undefined;
  return `${failures} of its last ${candidate.length} calls failed, against ${currentFailures} of ${current.length}`;
}

function judgeLatency(candidate: Sample[], current: Sample[]): string | undefined {
  const [times, currentTimes] = [sortedTimes(candidate), sortedTimes(current)];
  if (times.length < MIN_TIMED_CALLS || currentTimes.length < MIN_TIMED_CALLS) return undefined;
  const [median, currentMedian] = [quantile(times, 0.5), quantile(currentTimes, 0.5)];
  // The lower quartile must be slow too, so that a few cold starts do not decide.
  const slower = median > 2 * currentMedian + MIN_SLOWDOWN_MS && quantile(times, 0.25) > quantile(currentTimes, 0.75);
  return slower ? `its median call took ${Math.round(median)} ms, against ${Math.round(currentMedian)} ms` : undefined;
}

function sortedTimes(samples: Sample[]): number[] {
  return samples
    .filter(({ failed }) => !failed)
    .map(({ durationMs }) => durationMs)
    .sort((a, b) => a - b);
}

function quantile(sorted: number[], share: number): number {
  return sorted[Math.floor(share * sorted.length)] ?? 0;
}
