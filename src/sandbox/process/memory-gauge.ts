const SAMPLE_EVERY_MS = 10;
const TIGHT = 0.6;
const FULL = 0.8;

/**
 * How much a process has used of the room that it had once it was loaded: on the heap or in all, whichever is more.
 * Measuring from there keeps a skill that starts large from being taken for a leak.
 */
export class MemoryGauge {
  readonly #readTotal: () => number | undefined;
  #heap = 0;
  #heapAtLoad = 0;
  #total = 0;
  #totalAtLoad = 0;
  #sampledAt = -Infinity;
  #used = 0;

  constructor(readTotal: () => number | undefined) {
    this.#readTotal = readTotal;
  }

  /** A process that is full while it holds no call is leaking. */
  get full(): boolean {
    return this.#used >= FULL;
  }

  /** How many calls at once it can take, of the `slots` that it has when memory is ample. */
  limit(slots: number): number {
    if (this.#used < TIGHT) return slots;
    return this.full ? 1 : Math.ceil(slots / 8);
  }

  markLoaded(): void {
    this.#heapAtLoad = this.#heap;
    this.#totalAtLoad = this.#total = this.#readTotal() ?? 0;
    this.#update();
  }

  setHeap(share: number): void {
    this.#heap = share;
    this.#update();
  }

  sample(now: number): void {
    if (now - this.#sampledAt < SAMPLE_EVERY_MS) return;
    this.#sampledAt = now;
    this.#total = this.#readTotal() ?? 0;
    this.#update();
  }

  #update(): void {
    this.#used = Math.max(shareOfRoom(this.#heap, this.#heapAtLoad), shareOfRoom(this.#total, this.#totalAtLoad));
  }
}

function shareOfRoom(share: number, atLoad: number): number {
  return (share - atLoad) / Math.max(1 - atLoad, 0.1);
}
