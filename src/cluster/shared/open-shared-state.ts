import type { Log } from '../../skill/log.js';
import type { Settings } from '../../skill/settings.js';
import { createMemoryCache } from '../../store/cache.js';
import type { SharedState } from '../../store/shared-state.js';
import type { RedisLink } from '../redis-link.js';

export function openSharedState(parts: { redis: RedisLink; settings: () => Settings; log: Log }): SharedState {
  return { cache: createMemoryCache({ maxBytes: parts.settings().limits.cache_bytes }), close: async () => {} };
}
