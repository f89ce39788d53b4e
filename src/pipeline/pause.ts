import type { Cancellation } from '../core/cancellation.js';
import { cancelled } from '../core/errors.js';

/** Waits, or rejects with `CANCELLED` as soon as the call is cancelled. */
export function pause(ms: number, cancellation: Cancellation): Promise<void> {
  return new Promise((resolve, reject) => {
    const onCancel = (): void => {
      clearTimeout(timer);
      reject(cancelled());
    };
    const timer = setTimeout(() => {
      cancellation.off(onCancel);
      resolve();
    }, ms);
    if (cancellation.reason) onCancel();
    else cancellation.on(onCancel);
  });
}
