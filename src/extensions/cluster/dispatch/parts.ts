import type { ProjectParts } from '../../../catalog/parts.js';
import type { LocalCalls } from '../../../pipeline/dispatcher.js';
import type { Tracing } from '../../../telemetry/tracing/tracing.js';
import type { RedisLink } from '../redis-link.js';
import type { ClusterConfig } from '../settings.js';
import type { Mail } from './message-bus.js';
import type { Placement } from './placement.js';
import type { Queues } from './queues.js';
import type { Roster } from './roster.js';
import type { Slots } from './slots.js';

export interface DispatchParts extends ProjectParts, LocalCalls {
  cluster: ClusterConfig;
  redis: RedisLink;
  queues: Queues;
  tracing: Tracing | undefined;
  recovers: boolean;
  /** Set on a worker. */
  role: { pools?: string[] | undefined; slots?: number | undefined } | undefined;
}

/** What the parts of one node's dispatch share. */
export interface NodeParts extends DispatchParts {
  mail: Mail;
  roster: Roster;
  placement: Placement;
  /** Only a worker has them. */
  slots: Slots | undefined;
}
