import { expect, test } from 'vitest';
import { JobShare } from '../../src/jobs/job-share.js';
import { startLedger } from '../support/ledger.js';
import { ECHO, makeProject, skill } from '../support/project.js';
import { openProject } from '../support/runtime.js';
import { until } from '../support/until.js';

const request = (id, skill, priority) => ({
  skill,
  input: { id },
  priority,
  caller: { id, roles: ['admin'], door: 'library' },
});

test("an async call does not wait behind another caller's backlog", async () => {
  const ledger = await startLedger();
  // Shared, so that the order does not depend on how long a process takes to start.
  const dir = makeProject(
    ledger.skill('read', { side_effect: false, isolation: 'shared', limits: { max_concurrent: 2 } }),
  );
  const { runtime } = await openProject(dir);
  await Promise.all(Array.from({ length: 40 }, () => runtime.submit(request('flooder', 'read', 100))));
  await runtime.submit(request('other', 'read'));
  await openProject(dir, { recovers: true });
  await until(() => ledger.entries.length === 41);
  expect(ledger.entries.findIndex(({ id }) => id === 'other')).toBeLessThan(8);
});

test('two skills leave room for the async calls of a third', () => {
  let running = 0;
  for (const share of [new JobShare(), new JobShare()]) {
    for (let call = 0; call < 1000; call++) share.noteEnd(1, 1000);
    running += share.room(768, running);
  }
  expect(new JobShare().room(768, running)).toBeGreaterThan(0);
});

test('a full backlog refuses the caller who filled it, and not a newcomer', async () => {
  const { runtime } = await openProject(
    makeProject(skill('echo', ECHO), { 'skillyard.yaml': 'limits: { async_queue: 4 }' }),
  );
  const accepted = [];
  for (const id of 'aaaaabba') accepted.push((await runtime.submit(request(id, 'echo'))).ok);
  expect(accepted).toEqual([true, true, true, true, false, true, false, false]);
});
