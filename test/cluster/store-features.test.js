import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { featureSuite } from '../store/feature-suite.js';
import { KEY, startCluster } from './support/cluster.js';
import { PASSWORD } from './support/postgres.js';

featureSuite(async (files, settings) => {
  vi.stubEnv('SKILLYARD_KEY', KEY);
  onTestFinished(() => vi.unstubAllEnvs());
  return (await startCluster({ files, settings })).folder();
});

test('doctor tries Postgres and Redis, and makes no database of its own', async () => {
  const cluster = await startCluster();
  const diagnose = async (dir) => {
    const { status, stdout } = await cluster.run(['doctor', '--json'], { dir });
    expect(existsSync(join(dir, '.skillyard/skillyard.db'))).toBe(false);
    expect(stdout).not.toContain(PASSWORD);
    return { status, ...Object.fromEntries(JSON.parse(stdout).map((finding) => [finding.name, finding])) };
  };
  expect(await diagnose(cluster.folder())).toMatchObject({ status: 0, database: { ok: true }, redis: { ok: true } });
  await cluster.redis.stop();
  const database_url = `${cluster.databaseUrl}?options=-cdefault_transaction_read_only%3Don`;
  expect(await diagnose(cluster.folder({ settings: { cluster: { database_url } } }))).toMatchObject({
    status: 1,
    database: { ok: false, detail: expect.stringContaining('read-only') },
    redis: { ok: false, detail: expect.stringContaining('ECONNREFUSED') },
  });
});
