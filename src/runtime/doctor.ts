import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { DEFAULT_SETTINGS } from '../config/settings.js';
import { openSettings } from '../config/settings-file.js';
import { messageOf } from '../core/errors.js';
import type { Log } from '../core/log.js';
import type { ClusterConfig } from '../extensions/cluster/settings.js';
import { diagnoseSandbox } from '../sandbox/confine/open-sandbox.js';
import { databasePath, openDatabase, openPostgres } from '../store/open-database.js';
import { openStateFolder } from '../store/state-folder.js';

export interface Finding {
  name: string;
  ok: boolean;
  detail: string;
  fix?: string;
}

/** Tries each thing that a project needs from this machine. It works where the project itself cannot be opened. */
export async function diagnose(projectDir: string): Promise<Finding[]> {
  const dir = resolve(projectDir);
  const findings: Finding[] = [];
  const attempt = async <Value>(
    name: string,
    detail: string,
    work: () => Value,
  ): Promise<Awaited<Value> | undefined> => {
    try {
      const value = await work();
      findings.push({ name, ok: true, detail });
      return value;
    } catch (error) {
      findings.push({ name, ok: false, detail: messageOf(error) });
      return undefined;
    }
  };

  const stateDir = await attempt('project', dir, () => openStateFolder(dir));
  if (!stateDir) return findings;
  const settings = await attempt('settings', 'valid', () => openSettings({ dir, log: () => {}, watch: false }));
  const cluster = settings?.current.cluster;
  if (cluster) {
    await attempt('database', 'Postgres, open and writable', () => withoutWarning((log) => tryPostgres(cluster, log)));
    await attempt('redis', 'open and writable', () => withoutWarning((log) => tryRedis(cluster, log)));
  } else if (settings || existsSync(databasePath(stateDir))) {
    // Settings that cannot be read may be a cluster's.
    await attempt('database', 'SQLite, open and writable', async () => {
      const db = await openDatabase(stateDir);
      await db.write([]).finally(() => db.close());
    });
  }
  return [...findings, ...(await diagnoseSandbox({ stateDir, mode: (settings?.current ?? DEFAULT_SETTINGS).sandbox }))];
}

async function tryPostgres({ database_url }: ClusterConfig, log: Log): Promise<void> {
  const db = await openPostgres(database_url, log);
  await db.write([{ sql: 'DELETE FROM leases WHERE 1 = 0' }]).finally(() => db.close());
}

async function tryRedis(cluster: ClusterConfig, log: Log): Promise<void> {
  const redis = new (await import('../extensions/cluster/redis-link.js')).RedisLink(cluster, log);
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
