import { messageOf } from '../core/errors.js';
import type { Log } from '../core/log.js';

export interface Repeating {
  stop(): void;
}

/**
 * Runs background work on the store, one round at a time, without keeping the program alive.
 * A failure is logged once, not on every round that it lasts.
 */
export function repeat(options: { what: string; everyMs: number; log: Log }, work: () => Promise<void>): Repeating {
  let stopped = false;
  let failing = false;
  const round = async (): Promise<void> => {
    try {
      await work();
      failing = false;
    } catch (error) {
      if (!failing && !stopped) options.log({ level: 'warn', message: `Cannot ${options.what}: ${messageOf(error)}` });
      failing = true;
    }
    if (!stopped) timer.refresh();
  };
  const timer = setTimeout(() => void round(), options.everyMs).unref();
  return {
    stop(): void {
      stopped = true;
      clearTimeout(timer);
    },
  };
}
