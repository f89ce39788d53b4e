import type { ProjectKey } from '../../auth/project-key.js';
import type { Settings } from '../../config/settings.js';
import type { Log } from '../../core/log.js';
import type { FileStore } from '../../files/file-store.js';
import type { Database } from '../../store/database.js';
import { openPostgres } from '../../store/open-database.js';
import type { SharedState } from '../../store/shared-state.js';
import { joinCatalog } from './catalog/join-catalog.js';
import { checkKey, requireKey } from './cluster-key.js';
import { createDispatcher } from './dispatch/cluster-dispatcher.js';
import { Queues } from './dispatch/queues.js';
import { S3Store } from './files/s3-store.js';
import { RedisLink } from './redis-link.js';
import type { ClusterConfig } from './settings.js';
import { openSharedState } from './shared/open-shared-state.js';

/** All that takes the place of a single machine's own parts. It is loaded only where the settings name a cluster. */
export interface Cluster {
  fileStore: FileStore | undefined;
  db: Database;
  shared: SharedState;
  joinCatalog: typeof joinCatalog;
  createDispatcher(
    parts: Omit<Parameters<typeof createDispatcher>[0], 'cluster' | 'redis' | 'queues'>,
  ): ReturnType<typeof createDispatcher>;
}

/** Rejects before anything is published, unless this node has the cluster's key. */
export async function joinCluster(
  config: ClusterConfig,
  { dir, settings, log, key }: { dir: string; settings: () => Settings; log: Log; key: ProjectKey },
  defer: (closer: () => unknown) => void,
): Promise<Cluster> {
  requireKey();
  const redis = new RedisLink(config, log);
  defer(() => redis.close());
  const [db] = await Promise.all([openPostgres(config.database_url, log, settings()), redis.open()]);
  defer(() => db.close());
  await checkKey({ db, key });
  const queues = new Queues(redis);
  const shared = openSharedState({ redis, queues, settings, log });
  defer(() => shared.close());
  return {
    db,
    shared,
    fileStore: config.files && new S3Store(config.files, dir),
    joinCatalog,
    createDispatcher: (parts) => createDispatcher({ ...parts, cluster: config, redis, queues }),
  };
}
