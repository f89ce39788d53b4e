import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BuildCache } from '../../src/build/build-cache.js';
import { makeProject } from '../support/project.js';

test.each([false, true])('a build starts over when the state folder is cleared under it (%#)', async (remakesDraft) => {
  const root = join(makeProject({}), 'snapshots');
  const cache = new BuildCache(root, 1000);
  let builds = 0;
  await cache.publish('key', async (draft) => {
    writeFileSync(join(draft, 'first'), '');
    if (++builds === 1) rmSync(root, { recursive: true });
    if (remakesDraft) mkdirSync(draft, { recursive: true });
    writeFileSync(join(draft, 'second'), '');
  });
  expect(readdirSync(cache.pathOf('key'))).toEqual(['first', 'second']);
});
