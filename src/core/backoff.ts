export interface Backoff {
  firstMs: number;
  maxMs: number;
  /** By how much each delay exceeds the one before it. The default is 2. */
  factor?: number;
  /** Moves each delay at random by up to this share of itself: -0.5 may halve it, and 0.5 may add half. */
  jitter?: number;
}

/** How long to wait after `failures` failures in a row. Fewer than one count as one. */
export function backoff({ firstMs, maxMs, factor = 2, jitter = 0 }: Backoff, failures: number): number {
  // The power overflows to Infinity after many failures, and zero times that is NaN.
  const delayMs = firstMs && Math.min(firstMs * factor ** Math.max(failures - 1, 0), maxMs);
  return delayMs * (1 + jitter * Math.random());
}
