import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { openDatabase } from '../../../src/store/open-database.js';
import { ECHO, skill, writeFiles } from '../../support/project.js';
import { openProject } from '../../support/runtime.js';
import { until } from '../../support/until.js';
import { marketProject, packageOf, rules, startMarket } from './support.js';

const USER1 = { id: 'user1', roles: ['author'], door: 'http' };
const LEAD = { id: 'lead', roles: ['lead'], door: 'http' };

test('a server finishes the tests and releases that a dead process left, and serves nothing else', async () => {
  const ids = ['approved', 'placed', 'unapproved', 'cursed', 'untested'];
  const dir = marketProject(
    { max_open: 10 },
    Object.fromEntries(ids.map((id) => [`skills/${id}/skill.yaml`, stringify(rules(id, '1.0.0'))])),
  );
  const before = await openProject(dir, { longLived: false });
  const desk = await before.runtime.market.open();
  const made = {};
  for (const id of ids) {
    if (id === 'cursed') await desk.worker.idle();
    made[id] = (await desk.upload(USER1, { purpose: 'A test.' }, [await packageOf(rules(id, '1.1.0'))])).id;
  }
  await before.runtime.close();

  // What a process leaves when it is killed at each step of a release.
  const db = await openDatabase(join(dir, '.skillyard'));
  const sql = "UPDATE submissions SET status = 'releasing', decided_by = 'lead', approval = ? WHERE skill = ?";
  const each = [
    ['{"door":"http"}', 'approved'],
    ['{"door":"http","canary_percent":0.001}', 'placed'],
  ];
  await db.write([
    { sql, each },
    { sql: "UPDATE submissions SET starts = 3, status = 'checking' WHERE skill = 'cursed'" },
  ]);
  expect(await db.read("SELECT status FROM submissions WHERE skill = 'untested'")).toEqual([{ status: 'checking' }]);
  await db.close();
  writeFiles(dir, {
    [`skills/@market/.release-${made.approved}/skill.yaml`]: 'id: half-writ',
    'skills/@market/placed@1.1.0/skill.yaml': stringify(rules('placed', '1.1.0')),
  });

  const { lead, call, runtime } = await startMarket(dir);
  const versions = () => Promise.all(ids.map(async (id) => (await call(id, {}, { sessionId: 'one' })).version));
  expect((await versions()).slice(1)).toEqual(['1.0.0', '1.0.0', '1.0.0', '1.0.0']);
  const statuses = async () => (await lead.get('/submissions')).body.items.map(({ status }) => status).reverse();
  await until(async () => !/ing\b/.test((await statuses()).join()));
  expect(await statuses()).toEqual(['released', 'released', 'in_review', 'failed', 'in_review']);
  expect(await versions()).toEqual(['1.1.0', '1.0.0', '1.0.0', '1.0.0', '1.0.0']);
  expect((await runtime.skills.show(LEAD, 'placed@1.1.0')).rollout_percent).toBe(0.001);
  expect(readdirSync(join(dir, 'skills/@market')).sort()).toEqual(['approved@1.1.0', 'placed@1.1.0']);
});

test('a version that does not load in the project, or breaks a skill that calls it, is taken out again', async () => {
  const skills = { tier: { config: { rate: 1 } } };
  const current = rules('tier', '1.0.0', { config_schema: { rate: { type: 'number' } } });
  const quote = skill('quote', ECHO, { side_effect: false, dependencies: ['tier'] });
  const dir = marketProject({}, { 'skills/tier/skill.yaml': stringify(current), ...quote }, { skills });
  const { runtime, call } = await openProject(dir, { longLived: false });
  const desk = await runtime.market.open();
  const next = rules('tier', '1.1.0', { config_schema: { rate: { type: 'object', default: {} } } });
  const { id, digest } = await desk.submitManifest(USER1, { purpose: 'A test.' }, next);
  await desk.worker.idle();
  const { basis, warnings } = (await desk.get(LEAD, id)).review;
  expect(warnings).toContainEqual(expect.stringContaining("operator's config"));
  await expect(desk.approve(LEAD, id, { digest, basis })).rejects.toThrow(/undone.*rate/s);
  expect(await desk.get(LEAD, id)).toMatchObject({ status: 'in_review', reason: expect.stringContaining('rate') });
  expect((await desk.get(USER1, id)).reason).toBeUndefined();
  expect(existsSync(join(dir, 'skills/@market/tier@1.1.0'))).toBe(false);
  expect((await call('tier')).version).toBe('1.0.0');

  const effects = { id: 'tier', version: '1.2.0', description: 'Changes things.', owner: 'me' };
  const changing = await desk.upload(USER1, { purpose: 'A test.' }, [await packageOf(effects, { 'index.js': ECHO })]);
  await desk.worker.idle();
  expect((await desk.get(LEAD, changing.id)).review.blockers).toEqual([expect.stringContaining('would break')]);
});

test("so is one that a workflow's step would fail with", async () => {
  const flow = { id: 'flow', description: 'Calls it.', steps: [{ id: 'a', skill: 'nap', input: { ms: 1 } }] };
  const files = {
    'skills/nap/skill.yaml': stringify(rules('nap', '1.0.0')),
    'skills/flow/skill.yaml': stringify(flow),
  };
  const { runtime, call } = await openProject(marketProject({}, files), { longLived: false });
  const desk = await runtime.market.open();
  const release = async (version, field) => {
    const input_schema = { type: 'object', properties: { [field]: { type: 'integer' } }, required: [field] };
    const { id, digest } = await desk.submitManifest(
      USER1,
      { purpose: 'A test.' },
      rules('nap', version, { input_schema }),
    );
    await desk.worker.idle();
    return desk.approve(LEAD, id, { digest, basis: (await desk.get(LEAD, id)).review.basis });
  };
  await expect(release('2.0.0', 'secs')).rejects.toThrow(/undone.*workflow's step/s);
  expect((await call('flow')).output).toEqual({ version: '1.0.0' });
  expect(await release('2.1.0', 'ms')).toMatchObject({ status: 'released' });
});
