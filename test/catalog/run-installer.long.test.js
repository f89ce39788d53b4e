import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { runInstaller } from '../../src/build/run-installer.js';

const ON_ONE_CORE = ['-c', '0', 'bash', '-c'];
const canPin = spawnSync('taskset', [...ON_ONE_CORE, 'test -r /proc/self/schedstat']).status === 0;
const run = (script) =>
  runInstaller('taskset', [...ON_ONE_CORE, script], {
    cwd: '/',
    allowance: { leftMs: 1500 },
    signal: new AbortController().signal,
  });

test.runIf(canPin)('time in which an installer waits for a core does not count against it', async () => {
  const starved = 'spin() { while ((SECONDS < 3)); do :; done; }; for rival in {1..7}; do spin & done; spin; echo done';
  expect(await run(starved)).toBe('done\n');
});

test.runIf(canPin)('time in which it sleeps does', async () => {
  await expect(run('exec sleep 60')).rejects.toMatchObject({ killed: true });
});
