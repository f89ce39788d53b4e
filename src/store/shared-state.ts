import type { Cache } from './cache.js';

/** What the nodes of a cluster count and remember together, and can afford to lose. */
export interface SharedState {
  cache: Cache;
  close(): Promise<void>;
}
