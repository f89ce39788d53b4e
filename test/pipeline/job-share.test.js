import { expect, test } from 'vitest';
import { JobShare } from '../../src/jobs/job-share.js';
import { makeProject, skill } from '../support/project.js';
import { OPERATOR, openProject } from '../support/runtime.js';
import { until } from '../support/until.js';

test('async calls that share processes all start together', async () => {
  const files = skill('slow', 'module.exports = () => new Promise(() => {});', { side_effect: false });
  const dir = makeProject(files, { 'skillyard.yaml': 'limits: { drain_ms: 1 }' });
  const { runtime } = await openProject(dir, { recovers: true });
  await Promise.all(Array.from({ length: 200 }, () => runtime.submit({ skill: 'slow', input: {}, caller: OPERATOR })));
  const running = async () =>
    /^skillyard_calls_running{skill="slow"} (\d+)/m.exec(await runtime.metrics.scrape(OPERATOR))?.[1];
  await until(async () => (await running()) === '200', 25_000);
  expect((await runtime.calls.list(OPERATOR, { status: 'queued' })).items).toEqual([]);
});

test('a share shrinks while calls come near their timeout, and grows back', () => {
  const share = new JobShare();
  const rooms = [share.room(768, 0)];
  for (const [count, ms] of [
    [5, 20_000],
    [1000, 10_000],
  ]) {
    for (let call = 0; call < count; call++) share.noteEnd(ms, 30_000);
    rooms.push(share.room(768, 0));
  }
  expect(rooms).toEqual([256, 64, 768]);
});
