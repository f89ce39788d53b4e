import type { Cache } from './cache.js';

/**
 * What the nodes of a cluster count and remember together, and can afford to lose. While it is out of reach, whatever
 * gives a promise rejects with `STORE_UNAVAILABLE`.
 */
export interface SharedState {
  cache: Cache;
  notices: Notices;
  permits: Permits;
  /** When the rest of each open circuit ends. */
  openCircuits: Marks;
  /** The MCP sessions that have asked for log messages. */
  logReaders: Marks;
  /** Gives 0 and counts the call if fewer than `limit` came in the window. Otherwise gives how long to wait. */
  countCall(name: string, limit: number, windowMs: number): Promise<number>;
  /** Adds to one slot of a sliding window, and gives the sum of the last `slots`. */
  countOutcomes(name: string, added: Outcomes, window: { slot: number; slots: number; ms: number }): Promise<Outcomes>;
  /** Notes who has met a failure, and gives those of the window's last `keep` failures. `party` holds no space. */
  noteFailer(name: string, party: string, window: { keep: number; ms: number }): Promise<string[]>;
  forgetOutcomes(name: string): Promise<void>;
  /** How many calls wait for the workers of a pool. */
  queueLength(pool: string): Promise<number>;
  close(): Promise<void>;
}

export interface Outcomes {
  calls: number;
  failures: number;
}

/** Messages to every node, this one included. One that is sent while Redis is down is lost. */
export interface Notices {
  tell(topic: string, message?: unknown): void;
  /** Costs no round trip. Returns the function that stops listening. */
  listen(topic: string, listener: (message: unknown) => void): () => void;
}

export interface Permits {
  /** Gives the function that returns the permit, or nothing while `limit` are out. A dead node's come back. */
  take(name: string, limit: number): Promise<(() => void) | undefined>;
  /** Tells of a permit's return for a moment after `take` gave nothing. Returns the function that stops listening. */
  onReturn(name: string, listener: () => void): () => void;
}

/** Times under names, of which every node keeps a copy. Past a bound, the earliest give way. */
export interface Marks {
  /** From the copy. */
  get(name: string): number | undefined;
  /** From the source. */
  fetch(name: string): Promise<number | undefined>;
  /** Without a time, it removes the mark. */
  set(name: string, time: number | undefined): Promise<void>;
  /** Gives false, and changes nothing, where the name has a mark. */
  add(name: string, time: number): Promise<boolean>;
}
