import { setTimeout } from 'node:timers';
import { getHeapStatistics } from 'node:v8';
import { shrinkHeap } from './collect-garbage.js';
import { YoungGrowth } from './young-growth.js';

const IDLE_MS = 3000;
/** Less is not worth a full collection. */
const GROWTH_BYTES = 8 * 1024 * 1024;

/** Gives back the memory that calls have grown into, once they stop. Returns the function that notes activity. */
export function shrinkWhenIdle(isIdle: () => boolean): () => void {
  const growth = new YoungGrowth();
  let settled = heldBytes();
  const timer = setTimeout(() => {
    if (!isIdle()) return;
    growth.reset();
    if (heldBytes() > settled + GROWTH_BYTES) shrinkHeap(() => (settled = heldBytes()));
  }, IDLE_MS).unref();
  return () => void timer.refresh();
}

function heldBytes(): number {
  const { total_physical_size: heap, external_memory: buffers } = getHeapStatistics();
  return heap + buffers;
}
