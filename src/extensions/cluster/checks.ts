import type { Settings } from '../../config/settings.js';
import type { Log } from '../../core/log.js';
import { openPostgres } from '../../store/open-database.js';
import type { Check } from '../extension.js';
import type { ClusterConfig } from './settings.js';

export function checksOf(cluster: ClusterConfig, settings: Settings): Check[] {
  return [
    {
      name: 'database',
      detail: 'Postgres, open and writable',
      run: () => withoutWarning((log) => tryPostgres(cluster, settings, log)),
    },
    { name: 'redis', detail: 'open and writable', run: () => withoutWarning((log) => tryRedis(cluster, log)) },
  ];
}

async function tryPostgres({ database_url }: ClusterConfig, settings: Settings, log: Log): Promise<void> {
  const db = await openPostgres(database_url, log, settings);
  await db.write([{ sql: 'DELETE FROM leases WHERE 1 = 0' }]).finally(() => db.close());
}

async function tryRedis(cluster: ClusterConfig, log: Log): Promise<void> {
  const redis = new (await import('./redis-link.js')).RedisLink(cluster, log);
  try {
    await redis.open();
    await redis.ask(redis.client.set(redis.key('doctor'), '', 'PX', 1));
  } finally {
    redis.close();
  }
}

/** What a node would only warn of, such as a clock that is off, is a failure here. */
async function withoutWarning(work: (log: Log) => Promise<void>): Promise<void> {
  const warnings: string[] = [];
  await work(({ level, message }) => level === 'warn' && warnings.push(message));
  if (warnings.length > 0) throw new Error(warnings.join(' '));
}
