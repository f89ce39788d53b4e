import { setTimeout } from 'node:timers';
import { getHeapStatistics } from 'node:v8';
import { shrinkHeap } from './collect-garbage.js';
import { YoungGrowth } from './young-growth.js';

const MB = 1024 * 1024;
/** The longer a process has been idle, the less growth is worth a full collection. */
const STAGES = [
  { idleMs: 3000, growthBytes: 8 * MB },
  { idleMs: 30_000, growthBytes: 2 * MB },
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
