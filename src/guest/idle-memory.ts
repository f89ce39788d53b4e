import { setTimeout } from 'node:timers';
import { getHeapStatistics } from 'node:v8';
import { shrinkHeap } from './collect-garbage.js';
import { YoungGrowth } from './young-growth.js';

const MB = 1024 * 1024;
/**
 * A full collection also discards optimised code, which slows the next few seconds of calls. So a short pause between
 * bursts brings one only if there is much to gain.
 */
const STAGES = [
  { idleMs: 3000, growthBytes: 64 * MB },
  { idleMs: 20_000, growthBytes: 2 * MB },
];

/** Gives back the memory that calls have grown into, once they stop. Returns the function that notes activity. */
export function shrinkWhenIdle(isIdle: () => boolean): () => void {
  const growth = new YoungGrowth();
  let settled = heldBytes();
  const timers = STAGES.map(({ idleMs, growthBytes }) =>
    setTimeout(() => {
      if (!isIdle()) return;
      growth.reset();
      if (heldBytes() > settled + growthBytes) shrinkHeap(() => (settled = heldBytes()));
    }, idleMs).unref(),
  );
  return () => timers.forEach((timer) => timer.refresh());
}

function heldBytes(): number {
  const { total_physical_size: heap, external_memory: buffers } = getHeapStatistics();
  return heap + buffers;
}
