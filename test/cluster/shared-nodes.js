import { onTestFinished } from 'vitest';
import { Queues } from '../../src/extensions/cluster/dispatch/queues.js';
import { RedisLink } from '../../src/extensions/cluster/redis-link.js';
import { openSharedState } from '../../src/extensions/cluster/shared/open-shared-state.js';
import { until } from '../support/until.js';
import { startRedis } from './support/redis.js';

/** A Redis that ends with the test. `join` gives one more node's link to it and its shared state. */
export async function startShared({ args, limits = {} } = {}) {
  const server = await startRedis({ args });
  onTestFinished(() => server.stop());
  const settings = () => ({ limits: { cache_bytes: 2 ** 26, queue: 100, ...limits } });

  async function link(redis_url = server.url, name = 'test') {
    const logs = [];
    const log = (entry) => logs.push(entry);
    const redis = new RedisLink({ name, redis_url }, log);
    onTestFinished(() => redis.close());
    await redis.open();
    return { redis, log, logs };
  }

  async function join(name) {
    const node = await link(server.url, name);
    const shared = openSharedState({ ...node, queues: new Queues(node.redis), settings });
    onTestFinished(() => shared.close());
    let heard = false;
    const stop = shared.notices.listen('joined', () => (heard = true));
    await until(() => (shared.notices.tell('joined'), heard));
    stop();
    return { ...node, shared, settings, connected: () => until(() => node.redis.client.status === 'ready') };
  }

  return { server, link, join };
}
