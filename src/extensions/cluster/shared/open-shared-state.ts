import type { Settings } from '../../../config/settings.js';
import type { Log } from '../../../core/log.js';
import type { Queues } from '../dispatch/queues.js';
import type { RedisLink } from '../redis-link.js';
import type { ClusterState } from './cluster-state.js';
import { createCounts } from './counts.js';
import { RedisMarks } from './marks.js';
import { RedisNotices } from './notices.js';
import { RedisPermits } from './permits.js';
import { createRedisCache } from './redis-cache.js';

interface SharedOptions {
  redis: RedisLink;
  queues: Queues;
  settings: () => Settings;
  log: Log;
}

export function openSharedState({ redis, queues, settings, log }: SharedOptions): ClusterState {
  const notices = new RedisNotices(redis, log);
  const permits = new RedisPermits(redis, notices);
  return {
    cache: createRedisCache(redis, () => settings().limits.cache_bytes),
    notices,
    permits,
    openCircuits: new RedisMarks(redis, notices, 'open-circuits'),
    logReaders: new RedisMarks(redis, notices, 'log-readers'),
    ...createCounts(redis),
    queueLength: (pool) => queues.length(pool),
    close: async () => permits.close(),
  };
}
