import { vi } from 'vitest';

/** Waits until `check` gives something truthy, and returns that. */
export function until(check, timeout = 30_000) {
  return vi.waitUntil(check, { timeout, interval: 10 });
}
