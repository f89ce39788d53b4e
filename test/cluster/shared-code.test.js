import { expect, test, vi } from 'vitest';
import { skill, writeFiles } from '../support/project.js';
import { openProject } from '../support/runtime.js';
import { KEY, startCluster } from './support/cluster.js';

test("a skill's helper, and each edit to it, reaches a node that has neither", async () => {
  vi.stubEnv('SKILLYARD_KEY', KEY);
  const cluster = await startCluster({});
  const files = {
    ...skill('word', 'module.exports = () => require("../../lib/word.js");'),
    'lib/word.js': 'module.exports = "first";',
  };
  const server = await openProject(cluster.folder({ files }), { recovers: true });
  const other = await openProject(cluster.folder({ files: {} }));
  const said = () => expect.poll(async () => (await other.call('word')).output, { timeout: 20_000, interval: 50 });
  await said().toBe('first');
  writeFiles(server.dir, { 'lib/word.js': 'module.exports = "second";' });
  await said().toBe('second');
});
