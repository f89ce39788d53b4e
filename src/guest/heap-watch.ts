import { getHeapSpaceStatistics } from 'node:v8';
import { collectYoung } from './collect-garbage.js';
import { shrinkWhenIdle } from './idle-memory.js';

const SAMPLE_EVERY_MS = 5;
const STEP = 0.04;
/** From this share on, the host acts on the figure, so it must include the young objects that are alive. */
const EXACT_FROM = 0.6;

/** Returns a function to call often, with the time. It reports the share of the heap limit in use when that moves. */
export function watchHeap(
  limitBytes: number,
  report: (share: number) => void,
  isIdle: () => boolean,
): (now: number) => void {
  const noteActivity = shrinkWhenIdle(isIdle);
  let sampledAt = -Infinity;
  let reported = -1;
  let survivors = 0;
  return (now) => {
    if (now - sampledAt < SAMPLE_EVERY_MS) return;
    sampledAt = now;
    noteActivity();
    let { old, young } = readShares(limitBytes);
    // The young generation is mostly garbage, but it is large enough to hide a leak until the heap is full.
    if (old + young < EXACT_FROM && reported >= 0) survivors = 0;
    else if (young < survivors + STEP) survivors = Math.min(survivors, young);
    else {
      collectYoung();
      ({ old, young } = readShares(limitBytes));
      survivors = young;
    }
    const share = old + survivors;
    if (Math.abs(share - reported) >= STEP) report((reported = share));
  };
}

function readShares(limitBytes: number): { old: number; young: number } {
  const shares = { old: 0, young: 0 };
  for (const { space_name: name, space_used_size: used } of getHeapSpaceStatistics())
    shares[name.startsWith('new_') ? 'young' : 'old'] += used / limitBytes;
  return shares;
}
