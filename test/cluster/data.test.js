import { expect, test } from 'vitest';
import { makeProject, skill } from '../support/project.js';
import { startCluster } from './support/cluster.js';

const COUNTER = `const fs = require('fs');
module.exports = (_, { folders }) => {
  fs.appendFileSync(folders.data + '/count', 'x');
  return fs.statSync(folders.data + '/count').size;
};`;

test("nodes with one volume share a skill's data, and a node with another refuses the call", async () => {
  const cluster = await startCluster({
    files: skill('count', COUNTER, { filesystem: { data: true } }),
    settings: { files: { data_folder: makeProject() } },
  });
  const [first, second] = [await cluster.serve(), await cluster.serve()];
  expect([(await first.call('count')).output, (await second.call('count')).output]).toEqual([1, 2]);

  const stray = await cluster.worker({ settings: { files: { data_folder: makeProject() } } });
  await expect
    .poll(async () => (await first.call('count')).error?.message, { timeout: 20_000 })
    .toContain('is on another volume');
  await stray.stop();

  expect((await second.request('GET', '/v1/data')).body.items).toMatchObject([{ name: 'count', held: false }]);
  expect((await second.request('DELETE', '/v1/data/count?all=true')).body).toMatchObject({ deleted: 1 });
  expect((await first.call('count')).output).toBe(1);
});
