import { getHeapSpaceStatistics } from 'node:v8';

const SAMPLE_EVERY_MS = 5;
const STEP = 0.04;

/** Returns a function to call often, with the time. It reports the share of the heap limit in use when that moves. */
export function watchHeap(limitBytes: number, report: (share: number) => void): (now: number) => void {
  let sampledAt = -Infinity;
  let reported = -1;
  return (now) => {
    if (now - sampledAt < SAMPLE_EVERY_MS) return;
    sampledAt = now;
    let used = 0;
    for (const space of getHeapSpaceStatistics()) {
      // The young generation is mostly garbage, and has a limit of its own.
      if (space.space_name !== 'new_space') used += space.space_used_size;
    }
    const share = used / limitBytes;
    if (Math.abs(share - reported) >= STEP) report((reported = share));
  };
}
