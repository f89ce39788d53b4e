import { ownerOf } from '../../core/caller.js';
import { Cancellation } from '../../core/cancellation.js';
import { ByteBudget, partOfHeap, type Release } from '../../core/large-values/byte-budget.js';
import { firstTurn, LARGE_BYTES } from '../../core/large-values/turns.js';
import type { Attempt } from './attempt.js';

/** Past this size, reading continues only once the memory budget has room for the largest allowed reply. */
const FREE_REPLY_BYTES = 1024 * 1024;
const TOUCH_MS = 20;

// One budget for the whole process, since it protects the heap.
const budget = new ByteBudget(partOfHeap(1 / 8));

/** Reads up to the first chunk that passes the limit. With a large reply, it resolves in a turn of its own. */
export async function readWithinBudget(
  limit: number,
  source: AsyncIterable<Buffer>,
  attempt: Attempt,
): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  let release: Release | undefined;
  try {
    for await (const chunk of source) {
      chunks.push(chunk);
      if ((size += chunk.length) > limit) break;
      if (size > FREE_REPLY_BYTES) release ??= await waitForRoom(limit, attempt);
    }
    if (size > LARGE_BYTES) await firstTurn();
    return Buffer.concat(chunks);
  } finally {
    release?.();
  }
}

/** The request has left, so only the attempt's own end stops the wait. */
async function waitForRoom(bytes: number, attempt: Attempt): Promise<Release> {
  const aborted = new Cancellation();
  attempt.onAbort(() => aborted.cancel('cancelled'));
  // We paused the reading, so the wait must not count as the server's timeout.
  const touching = setInterval(() => attempt.touch(), TOUCH_MS);
  try {
    return await budget.take(ownerOf(attempt.call.caller), bytes, aborted, { patient: true });
  } finally {
    clearInterval(touching);
  }
}
