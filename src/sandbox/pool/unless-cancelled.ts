import type { Cancellation } from '../../core/cancellation.js';
import { cancelled } from '../../core/errors.js';

/** Waits for work that others may share, so a cancellation ends only the wait. */
export function unlessCancelled<Value>(work: Promise<Value>, cancellation: Cancellation): Promise<Value> {
  return new Promise((resolve, reject) => {
    const onCancel = (): void => reject(cancelled());
    if (cancellation.reason) onCancel();
    else cancellation.on(onCancel);
    void work.then(resolve, reject).finally(() => cancellation.off(onCancel));
  });
}
