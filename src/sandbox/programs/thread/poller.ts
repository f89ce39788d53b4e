import { syscall, words } from '../../launcher/kernel.js';

export const POLL = { IN: 0x1, OUT: 0x4 } as const;

const ENTRY_BYTES = 8;

interface Watch {
  events: number;
  onEvent(events: number): void;
}

/** The thread's event loop. Each ready descriptor gets one turn in a round, so that no sandbox starves another. */
export class Poller {
  readonly #watches = new Map<number, Watch>();
  readonly #timers = new Set<{ at: number; onTime(): void }>();

  /** Errors and hang-ups are always reported. */
  watch(descriptor: number, events: number, onEvent: (events: number) => void): void {
    this.#watches.set(descriptor, { events, onEvent });
  }

  forget(descriptor: number): void {
    this.#watches.delete(descriptor);
  }

  /** Returns the function that cancels it. */
  after(delayMs: number, onTime: () => void): () => void {
    const timer = { at: performance.now() + delayMs, onTime };
    this.#timers.add(timer);
    return () => this.#timers.delete(timer);
  }

  runRound(maxWaitMs: number): void {
    const watches = [...this.#watches];
    const entries = Buffer.alloc(watches.length * ENTRY_BYTES);
    for (const [index, [descriptor, { events }]] of watches.entries()) {
      entries.writeInt32LE(descriptor, index * ENTRY_BYTES);
      entries.writeUInt16LE(events, index * ENTRY_BYTES + 4);
    }
    const now = performance.now();
    const waitMs = [...this.#timers].reduce((least, { at }) => Math.min(least, at - now), maxWaitMs);
    try {
      syscall('ppoll', entries, watches.length, words(0, Math.ceil(Math.max(0, waitMs) * 1e6)), 0, 0);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EINTR') throw error;
    }
    for (const [index, [descriptor, watch]] of watches.entries()) {
      const events = entries.readUInt16LE(index * ENTRY_BYTES + 6);
      // An earlier turn may have closed the descriptor, and given its number to another.
      if (events !== 0 && this.#watches.get(descriptor) === watch) watch.onEvent(events);
    }
    const due = [...this.#timers].filter(({ at }) => at <= performance.now());
    for (const timer of due) if (this.#timers.delete(timer)) timer.onTime();
  }
}
