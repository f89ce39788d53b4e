import type { ObjectStore } from './cluster-files.js';

/** Read once, when a node starts. */
export interface ClusterConfig {
  database_url: string;
  redis_url: string;
  /** Starts every Redis key and channel, so that clusters can share a Redis. */
  name: string;
  /** A skill without a pool whose calls take less than this runs on the node that receives them. 0 turns that off. */
  quick_ms: number;
  /** Whether a node runs the skills without a pool itself while no worker for them is alive. */
  run_without_workers: boolean;
  files?: ObjectStore | undefined;
}

export interface ClusterSettings {
  cluster?: ClusterConfig | undefined;
}
