import type { Log } from '../../skill/log.js';
import type { Settings } from '../../skill/settings.js';
import type { SharedState } from '../../store/shared-state.js';
import type { RedisLink } from '../redis-link.js';
import { createCounts } from './counts.js';
import { RedisMarks } from './marks.js';
import { RedisNotices } from './notices.js';
import { RedisPermits } from './permits.js';
import { createRedisCache } from './redis-cache.js';

export function openSharedState(parts: { redis: RedisLink; settings: () => Settings; log: Log }): SharedState {
  const { redis, settings, log } = parts;
  const notices = new RedisNotices(redis, log);
  const permits = new RedisPermits(redis, notices);
  return {
    cache: createRedisCache(redis, () => settings().limits.cache_bytes),
    notices,
    permits,
    openCircuits: new RedisMarks(redis, notices, 'open-circuits'),
    logReaders: new RedisMarks(redis, notices, 'log-readers'),
    ...createCounts(redis),
    close: async () => permits.close(),
  };
}
