import { constants, type PerformanceEntry, PerformanceObserver, performance } from 'node:perf_hooks';
import { getHeapSpaceStatistics } from 'node:v8';
import { setEngineFlag } from './engine-flags.js';

/** Of time in which the process was busy. */
const WINDOW_MS = 100;
const COSTLY_SHARE = 0.15;
const USUAL_FACTOR = 2;
/** A process reaches this just by loading modules, and a changed flag would cost it Node's precompiled ones. */
const SMALL_BYTES = (Number.parseInt(process.versions.node, 10) < 24 ? 4 : 8) * 1024 * 1024;

/**
 * Lets the young generation grow only while collecting it is a real part of the work. V8 alone grows it whenever
 * enough objects have survived, so a process that only relays small requests would reach the largest size for no gain.
 */
export class YoungGrowth {
  #allowed = true;
  #windowStart = busyMs();
  #collectingMs = 0;

  constructor() {
    new PerformanceObserver((list) => this.#count(list.getEntries())).observe({ entryTypes: ['gc'] });
  }

  /** Forgets the work so far, since the next may be of another kind. */
  reset(): void {
    this.#startWindow(true);
  }

  #count(collections: PerformanceEntry[]): void {
    for (const { detail, duration } of collections as (PerformanceEntry & { detail: { kind: number } })[]) {
      if (detail.kind === constants.NODE_PERFORMANCE_GC_MINOR) this.#collectingMs += duration;
    }
    const windowMs = busyMs() - this.#windowStart;
    if (windowMs < WINDOW_MS) return;
    this.#startWindow(this.#collectingMs / windowMs >= COSTLY_SHARE || youngBytes() <= SMALL_BYTES);
  }

  #startWindow(allowed: boolean): void {
    if (allowed !== this.#allowed) setEngineFlag(`--semi-space-growth-factor=${allowed ? USUAL_FACTOR : 1}`);
    this.#allowed = allowed;
    this.#windowStart = busyMs();
    this.#collectingMs = 0;
  }
}

function busyMs(): number {
  return performance.eventLoopUtilization().active;
}

function youngBytes(): number {
  return getHeapSpaceStatistics().find((space) => space.space_name === 'new_space')?.space_size ?? 0;
}
