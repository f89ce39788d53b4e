import type { Catalog } from '../../../catalog/catalog.js';
import type { Releases } from '../../../catalog/releases/releases.js';
import type { SkillResolver } from '../../../catalog/skill-resolver.js';
import type { Settings } from '../../../config/settings.js';
import type { Log } from '../../../core/log.js';
import type { LocalCalls } from '../../../pipeline/dispatcher.js';
import type { Database } from '../../../store/database.js';
import type { Lease } from '../../../store/lease.js';
import type { Mirror } from '../../../store/mirror.js';
import type { SharedState } from '../../../store/shared-state.js';
import type { Tracing } from '../../../telemetry/tracing/tracing.js';
import type { RedisLink } from '../redis-link.js';
import type { ClusterConfig } from '../settings.js';
import type { MessageBus } from './message-bus.js';
import type { Placement } from './placement.js';
import type { Queues } from './queues.js';
import type { WorkerRegistry } from './worker-registry.js';
import type { Slots } from './slots.js';

export interface DispatchOptions extends LocalCalls {
  db: Database;
  lease: Lease;
  log: Log;
  settings: () => Settings;
  resolver: SkillResolver;
  releases: Releases;
  mirror: Mirror | undefined;
  catalog: Catalog;
  shared: SharedState | undefined;
  cluster: ClusterConfig;
  redis: RedisLink;
  queues: Queues;
  tracing: Tracing | undefined;
  recovers: boolean;
  /** Set on a worker. */
  role: { pools?: string[] | undefined; slots?: number | undefined } | undefined;
}

/** What the parts of one node's dispatch share. */
export interface NodeContext extends DispatchOptions {
  bus: MessageBus;
  registry: WorkerRegistry;
  placement: Placement;
  /** Only a worker has them. */
  slots: Slots | undefined;
}
