/**
 * `disconnected`: the caller went away, which is not the same as asking for the work to stop.
 * `timeout`: the call that waited for this one ran out of time.
 */
export type CancelReason = 'cancelled' | 'timeout' | 'disconnected' | 'shutdown';

/** Stands in for `AbortController`, which costs as much as the rest of a call. */
export class Cancellation {
  reason: CancelReason | undefined;
  #listeners: ((reason: CancelReason) => void)[] = [];

  cancel(reason: CancelReason): void {
    if (this.reason) return;
    this.reason = reason;
    for (const listener of this.#listeners.splice(0)) listener(reason);
  }

  /** A listener added after cancellation is never called, so check `reason` first. */
  on(listener: (reason: CancelReason) => void): void {
    this.#listeners.push(listener);
  }

  off(listener: (reason: CancelReason) => void): void {
    const index = this.#listeners.indexOf(listener);
    if (index !== -1) this.#listeners.splice(index, 1);
  }
}
