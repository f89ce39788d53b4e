import { onTestFinished, vi } from 'vitest';
import { upgradeSuite } from '../auth/upgrade-suite.js';
import { KEY, startCluster } from './support/cluster.js';

upgradeSuite(async (files, statements) => {
  vi.stubEnv('SKILLYARD_KEY', KEY);
  onTestFinished(() => vi.unstubAllEnvs());
  const cluster = await startCluster({ files });
  await cluster.query(statements.join(';'));
  return cluster.folder();
});
