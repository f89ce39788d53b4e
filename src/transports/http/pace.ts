const CHECK_MS = 1000;
/** While others wait for the memory budget, a transfer that holds some must move this much in this many checks. */
const BYTES_UNDER_PRESSURE = 320 * 1024;
const CHECKS_UNDER_PRESSURE = 5;
const IDLE_CHECKS = 60;

export interface PaceWatch {
  /** A count of bytes that changes as they move. */
  position: () => number;
  othersWait: () => boolean;
  onTooSlow: () => void;
}

/**
 * Tells when a sender or reader holds room without using it, and returns the function that stops watching. It counts checks
 * and not time, so that a stall of the server itself is not blamed on a client.
 */
export function watchPace({ position, othersWait, onTooSlow }: PaceWatch): () => void {
  const seen = [position()];
  const movedIn = (checks: number): number => Math.abs((seen[0] ?? 0) - (seen[checks] ?? Infinity));
  const timer = setInterval(() => {
    if (seen.unshift(position()) > IDLE_CHECKS + 1) seen.pop();
    if (movedIn(IDLE_CHECKS) > 0 && !(othersWait() && movedIn(CHECKS_UNDER_PRESSURE) < BYTES_UNDER_PRESSURE)) return;
    clearInterval(timer);
    onTooSlow();
  }, CHECK_MS).unref();
  return () => clearInterval(timer);
}
