import { hash, timingSafeEqual } from 'node:crypto';

/** Compares in constant time. `given` may be whatever a header or a body held. */
export function isSameSecret(given: unknown, expected: string): boolean {
  return (
    typeof given === 'string' && timingSafeEqual(hash('sha256', given, 'buffer'), hash('sha256', expected, 'buffer'))
  );
}

/** A time in the future is as suspect as one in the past, and NaN is never fresh. */
export function isFresh(signedAtMs: number, windowMs: number): boolean {
  return Math.abs(Date.now() - signedAtMs) <= windowMs;
}
