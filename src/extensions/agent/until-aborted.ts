import { Cancellation } from '../../core/cancellation.js';

/** Gives `work` a cancellation that follows the signal for as long as it runs. */
export async function untilAborted<Value>(
  signal: AbortSignal | undefined,
  work: (cancellation: Cancellation) => Promise<Value>,
): Promise<Value> {
  const cancellation = new Cancellation();
  const cancel = (): void => cancellation.cancel('cancelled');
  if (signal?.aborted) cancel();
  signal?.addEventListener('abort', cancel);
  try {
    return await work(cancellation);
  } finally {
    signal?.removeEventListener('abort', cancel);
  }
}
