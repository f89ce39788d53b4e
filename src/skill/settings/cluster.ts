import type { ObjectStore } from './cluster-files.js';

/** Read once, when a node starts. */
export interface ClusterConfig {
  database_url: string;
  redis_url: string;
  /** Starts every Redis key and channel, so that clusters can share a Redis. */
  name: string;
  files?: ObjectStore | undefined;
}

export interface ClusterSettings {
  cluster?: ClusterConfig | undefined;
}
