// Work on a large value blocks the event loop, so it is done in steps, one at a time. The loop turns after each, and
// while small calls are being made it pauses for them too. A process has one event loop, and so one queue.
import { knownLength } from './known-json.js';

/** JSON smaller than this is handled at once, without queueing. */
export const LARGE_BYTES = 256 * 1024;
/** About what a value costs to handle, in characters of text. */
const CHARS_PER_VALUE = 16;
const MAX_DEPTH = 64;
/** An output lies no deeper than this in a reply. */
const OUTPUT_DEPTH = 2;
const MAX_PAUSE_MS = 60;
/** How long after a small call more of them are expected. */
const EXPECT_SMALL_MS = 5000;

const continuing: (() => void)[] = [];
const starting: (() => void)[] = [];
let busy = false;
let pausesUntil = 0;

/** For a call that took no turns. `now` is on the clock of `performance.now()`. */
export function noteSmallCall(now: number): void {
  pausesUntil = now + EXPECT_SMALL_MS;
}

/** For the first step on a value, which brings it onto the heap. The turn lasts until the caller next waits for I/O. */
export function firstTurn(): Promise<void> {
  return join(starting);
}

/** For a later step. These go first, so that values leave the heap before more arrive. */
export function nextTurn(): Promise<void> {
  return join(continuing);
}

/** Whether a value is large. It stops reading as soon as it knows. */
export function isLarge(value: unknown): boolean {
  return roomAfter(value, LARGE_BYTES) < 0;
}

/** What is left of `room` once the value is in it. It stops counting below zero. */
export function roomAfter(value: unknown, room: number, depth = 0): number {
  let left = room - CHARS_PER_VALUE;
  if (typeof value === 'string') return left - value.length;
  if (typeof value !== 'object' || value === null || depth === MAX_DEPTH) return left;
  const known = depth <= OUTPUT_DEPTH ? knownLength(value) : undefined;
  if (known !== undefined) return left - known;
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length && left >= 0; index++) left = roomAfter(value[index], left, depth + 1);
    return left;
  }
  for (const key in value) {
    left = roomAfter((value as Record<string, unknown>)[key], left - key.length, depth + 1);
    if (left < 0) break;
  }
  return left;
}

function join(queue: (() => void)[]): Promise<void> {
  if (!busy) setImmediate(giveTurn);
  busy = true;
  return new Promise((resolve) => queue.push(resolve));
}

function giveTurn(): void {
  const step = continuing.shift() ?? starting.shift();
  busy = step !== undefined;
  if (!step) return;
  const start = performance.now();
  // Node runs the promise jobs that `step` sets off before the next immediate.
  setImmediate(() => {
    const pauseMs = Math.min((performance.now() - start) / 2, MAX_PAUSE_MS);
    if (pauseMs < 2 || start > pausesUntil) setImmediate(giveTurn);
    else setTimeout(giveTurn, pauseMs);
  });
  step();
}
