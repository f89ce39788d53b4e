import { expect, onTestFinished, test } from 'vitest';
import { openDatabase } from '../../src/store/open-database.js';
import { openStateFolder } from '../../src/store/state-folder.js';
import { rollUp } from '../../src/telemetry/rollups/roll-up.js';
import { startServer } from '../support/cli.js';
import { ECHO, makeProject, skill } from '../support/project.js';
import { OPERATOR, openProject } from '../support/runtime.js';
import { DAY, HOUR, logHistory } from './insight-history.js';

const FAILED = 'SKILL_EXECUTION_FAILED';
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

test('the routes give series, versions, top errors, a heat map and a tree', async () => {
  const invokes = (...ids) =>
    `module.exports = async (_, c) => { for (const id of ${JSON.stringify(ids)}) await c.invoke(id, {}); return {}; };`;
  const dir = makeProject(
    skill('top', invokes('mid', 'leaf'), { dependencies: ['mid', 'leaf'] }),
    skill('mid', invokes('leaf'), { dependencies: ['leaf'], side_effect: false }),
    skill('leaf', ECHO, { side_effect: false }),
    skill('api', ECHO),
  );
  const rare = Array.from({ length: 20 }, (_, at) => `rare ${String.fromCharCode(97 + at)}`);
  await logHistory(dir, [
    { skill: 'api', times: 45, ms: 10, ago: 3 * DAY },
    { skill: 'api', times: 5, ms: 200, ago: 2 * HOUR, version: '2.0.0' },
    ...[...rare, ...'aaaaabbbbccc'.split(''), ...Array(18).fill('z')].map((message) => ({
      skill: 'api',
      code: FAILED,
      message,
    })),
    { skill: 'made-up', code: 'SKILL_NOT_FOUND', version: undefined },
  ]);
  const { request } = await startServer(dir);
  const get = async (path) => (await request('GET', path)).body;

  const stats = await get('/v1/skills/api/stats?range=7d');
  expect(stats.totals).toMatchObject({ calls: 100, failed: 50, p50_ms: expect.closeTo(10, 0) });
  expect(Math.abs(stats.totals.p95_ms - 200)).toBeLessThan(10);
  expect(stats.versions).toEqual([
    { version: '0.0.0', calls: 95, failed: 50, share: 0.95 },
    { version: '2.0.0', calls: 5, failed: 0, share: 0.05 },
  ]);
  expect(stats.top_errors[0]).toMatchObject({ message: 'z', count: 18 });
  expect(stats.top_errors).toHaveLength(3);
  expect((await get('/v1/health')).items[0]).toEqual(await get('/v1/skills/api/health'));
  for (const [range, points, calls] of [
    ['1h', 60, 51],
    ['6h', 36, 56],
    ['24h', 24, 56],
    ['7d', 28, 101],
  ]) {
    const overview = await get(`/v1/overview?range=${range}`);
    expect([overview.points.length, sum(overview.points.map((point) => point.calls))]).toEqual([points, calls]);
    expect(overview.heat_map.map(({ id, failed }) => [id, failed.length, sum(failed)])).toEqual([['api', points, 50]]);
  }
  expect((await request('GET', '/v1/overview?range=1y')).status).toBe(400);
  expect((await request('GET', '/v1/skills/made-up/stats')).status).toBe(404);

  const { call_id } = (await request('POST', '/v1/skills/top/call', { input: {} })).body;
  const tree = await get(`/v1/calls/${call_id}/tree`);
  expect(tree.items.map(({ skill, depth }) => `${depth} ${skill}`)).toEqual(['0 top', '1 mid', '2 leaf', '1 leaf']);
  expect(tree.truncated).toBe(false);
  await logHistory(dir, [{ skill: 'leaf', times: 600, parent: call_id }]);
  const wide = await get(`/v1/calls/${call_id}/tree`);
  expect([wide.items.length, wide.truncated]).toEqual([500, true]);
});

test('a caller who is no admin gets figures of its own calls, to skills that it may call', async () => {
  const dir = makeProject(skill('open', ECHO), skill('closed', ECHO), {
    'skillyard.yaml': 'roles: { member: { allow: [open] } }',
  });
  await logHistory(dir, [
    { skill: 'open', times: 9, code: FAILED, message: 'private words', caller: 'other' },
    { skill: 'open', times: 2100, caller: 'me' },
    { skill: 'closed', code: FAILED, caller: 'me' },
  ]);
  const { insight, calls } = (await openProject(dir, { longLived: false })).runtime;
  const me = { id: 'me', roles: ['member'], door: 'http' };
  const seen = [await insight.health(me), await insight.stats(me, 'open'), await insight.overview(me)];
  expect(seen).toMatchObject([
    { scope: 'own', items: [{ id: 'open', week: { calls: 2100, failed: 0 } }] },
    { totals: { calls: 2100 }, top_errors: [] },
    { totals: { calls: 2101 }, heat_map: [], failing_skills: 0 },
  ]);
  expect(JSON.stringify(seen)).not.toMatch(/private|closed/);
  expect(JSON.stringify(await insight.health(OPERATOR))).toContain('private words');
  await expect(insight.healthOf(me, 'closed')).rejects.toMatchObject({ code: 'SKILL_NOT_FOUND' });
  const [{ call_id }] = (await calls.list(OPERATOR, { caller: 'other' })).items;
  await expect(insight.tree(me, call_id)).rejects.toMatchObject({ code: 'NOT_FOUND' });
});

test('each call counts once, through rival connections, a failed turn and a settlement', async () => {
  const dir = makeProject(skill('write', ECHO), skill('quit', 'module.exports = () => process.exit(1);'));
  const { runtime, call } = await openProject(dir, { longLived: false });
  const rivals = await Promise.all([1, 2, 3].map(() => openDatabase(openStateFolder(dir))));
  onTestFinished(() => Promise.all(rivals.map((db) => db.close())));
  for (let round = 0; round < 5; round++) {
    await logHistory(dir, [{ skill: 'write', times: 300 }]);
    await call('write', {}, { idempotencyKey: `k${round}` });
    const dying = {
      read: (...args) => rivals[0].read(...args),
      write: (statements) => rivals[0].write([...statements, { sql: 'SELECT * FROM no_such_table' }]),
    };
    await expect(rollUp(dying, () => true)).rejects.toThrow('no_such_table');
    await Promise.all([...rivals.map((db) => rollUp(db, () => true)), call('write'), call('write')]);
  }
  const week = async (id) => (await runtime.insight.healthOf(OPERATOR, id)).week;
  expect(await week('write')).toMatchObject({ calls: 1515, succeeded: 1515 });

  const { call_id } = await call('quit');
  expect(await week('quit')).toMatchObject({ calls: 1, failed: 1 });
  await runtime.calls.settle(OPERATOR, call_id, { outcome: 'succeeded' });
  expect(await runtime.insight.healthOf(OPERATOR, 'quit')).toMatchObject({
    week: { calls: 1, succeeded: 1, failed: 0 },
    top_errors: [],
  });
});
