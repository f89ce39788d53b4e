import { setTimeout as delay } from 'node:timers/promises';
import { pauser } from '../core/pauser.js';

const SLICE_MS = 4;

/** Visits each item, and lets waiting calls run every few milliseconds. */
export async function inSlices<Item>(items: Iterable<Item>, visit: (item: Item) => void): Promise<void> {
  const pause = pauser(SLICE_MS);
  for (const item of items) {
    visit(item);
    await pause();
  }
}

export function* batchesOf<Item>(items: readonly Item[], size: number): Generator<Item[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}

/** Gives undefined if `work` takes longer, and leaves it running. */
export async function waitAtMost<Value>(ms: number, work: Promise<Value>): Promise<Value | undefined> {
  const done = new AbortController();
  try {
    return await Promise.race([work, delay(Math.max(ms, 0), undefined, { signal: done.signal })]);
  } finally {
    done.abort();
  }
}

/** A job that brings something up to date. It never overlaps itself, and runs again if outdated meanwhile. */
export class CatchUp {
  readonly #job: () => Promise<void>;
  #outdated = true;
  #running: Promise<void> | undefined;

  constructor(job: () => Promise<void>) {
    this.#job = job;
  }

  outdate(): void {
    this.#outdated = true;
  }

  /** Gives undefined when there is nothing to wait for. */
  run(): Promise<void> | undefined {
    if (this.#outdated) this.#running ??= this.#repeat();
    return this.#running;
  }

  async #repeat(): Promise<void> {
    try {
      while (this.#outdated) {
        this.#outdated = false;
        await this.#job();
      }
    } catch (error) {
      this.#outdated = true;
      throw error;
    } finally {
      this.#running = undefined;
    }
  }
}
