import type { Cache } from './cache.js';

/**
 * What the nodes of a cluster count and remember together, and can afford to lose. While it is out of reach, whatever
 * gives a promise rejects with `STORE_UNAVAILABLE`.
 */
export interface SharedState {
  cache: Cache;
  notices: Notices;
  /** The MCP sessions that have asked for log messages. */
  logReaders: Marks;
  /** How many calls wait for the workers of a pool. */
  queueLength(pool: string): Promise<number>;
  close(): Promise<void>;
}

/** Messages to every node, this one included. One that is sent while Redis is down is lost. */
export interface Notices {
  tell(topic: string, message?: unknown): void;
  /** Costs no round trip. Returns the function that stops listening. */
  listen(topic: string, listener: (message: unknown) => void): () => void;
}

/** Named timestamps, of which every node keeps a copy. Past a size limit, the earliest are dropped. */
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
