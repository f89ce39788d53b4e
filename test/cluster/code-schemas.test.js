import { expect, test, vi } from 'vitest';
import { skill, writeFiles } from '../support/project.js';
import { openProject } from '../support/runtime.js';
import { KEY, startCluster } from './support/cluster.js';

const withDefault = (n) =>
  skill(
    'count',
    `export const inputSchema = { type: 'object', properties: { n: { default: ${n} } } }; export default ({ n }) => n;`,
  );

test('a schema in code, and each edit to it, holds on a node that lacks the folder', async () => {
  vi.stubEnv('SKILLYARD_KEY', KEY);
  const cluster = await startCluster({});
  const server = await openProject(cluster.folder({ files: withDefault(1) }), { recovers: true });
  const other = await openProject(cluster.folder({ files: {} }));
  const said = () => expect.poll(async () => (await other.call('count')).output, { timeout: 20_000, interval: 50 });
  await said().toBe(1);
  writeFiles(server.dir, withDefault(2));
  await said().toBe(2);
});
