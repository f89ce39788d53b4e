import { hash } from 'node:crypto';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, test } from 'vitest';
import { startLedger } from '../support/ledger.js';
import { makeProject, skill, writeFiles } from '../support/project.js';
import { OPERATOR, openProject } from '../support/runtime.js';
import { until } from '../support/until.js';

const MODEL = { id: 'model', roles: ['admin'], door: 'mcp' };
const GUARDED = { approval_required: true };
const CHANGED = { code: 'APPROVAL_REQUIRED', details: { cause: 'changed' } };
const returning = (value) => `module.exports = () => ${value};`;
const invoking = (id) => `module.exports = (input, context) => context.invoke('${id}', input);`;
const PAY = {
  version: '1.0.0',
  fallback_skill_id: 'spare',
  config_schema: { factor: { type: 'integer', default: 1 } },
};
const pay = (sum, more, folder) => skill('pay', returning(sum), { ...PAY, ...more }, folder);
const workflow = (id, steps) => ({
  [`skills/${id}/skill.yaml`]: JSON.stringify({ id, description: 'Refunds an order.', ...GUARDED, steps }),
});

const FILES = {
  ...skill('refund', invoking('middle'), { ...GUARDED, dependencies: ['middle'] }),
  ...skill('middle', invoking('pay'), { dependencies: ['pay'] }),
  ...pay(5),
  ...skill('spare', returning(5)),
  ...skill('undo', returning(5)),
  ...skill('other', returning(5)),
  ...workflow('flow', [{ id: 'first', skill: 'pay', compensate: { skill: 'undo' } }]),
};

async function approveAfter(id, files, edit) {
  const before = await openProject(makeProject(files));
  const { call_id } = await before.call(id, {}, { caller: MODEL });
  await before.runtime.close();
  writeFiles(before.dir, edit);
  const { runtime } = await openProject(before.dir);
  return (await runtime.approvals.approve(OPERATOR, call_id)).result;
}

test.for([
  ['the code of a dependency of a dependency', 'refund', pay(500)],
  ["a dependency's fallback", 'refund', skill('spare', returning(500))],
  ["a dependency's config", 'refund', { 'skillyard.yaml': 'skills: { pay: { config: { factor: 100 } } }' }],
  ['a step', 'flow', pay(500)],
  ['a compensation', 'flow', skill('undo', returning(500))],
])('an approval does not hold after a change to %s', async ([, id, edit]) => {
  expect(await approveAfter(id, FILES, edit)).toMatchObject({ error: CHANGED, attempts: 0 });
});

test.for(['refund', 'flow'])('an approval of %s holds after an edit to a skill that it cannot run', async (id) => {
  expect(await approveAfter(id, FILES, skill('other', returning(500)))).toMatchObject({ ok: true });
});

test.for(['rollout', 'promote'])('an approval does not hold after the %s of a dependency', async (release) => {
  const { runtime, call } = await openProject(makeProject(FILES, pay(500, { version: '1.1.0' }, 'pay-2')));
  await runtime.releases.promote(OPERATOR, 'pay@1.0.0', {});
  const { call_id } = await call('refund', {}, { caller: MODEL });
  await runtime.releases[release](OPERATOR, 'pay@1.1.0', { percent: 1 });
  expect((await runtime.approvals.approve(OPERATOR, call_id)).result.error).toMatchObject(CHANGED);
});

test('a skill that is edited while the approved call runs is refused', async () => {
  const ledger = await startLedger();
  const code = `module.exports = async (_, { invoke }) => (await invoke('wait', { hold: true }), invoke('middle', {}));`;
  const slow = skill('slow', code, { ...GUARDED, dependencies: ['wait', 'middle'] });
  const { runtime, call, dir } = await openProject(makeProject(FILES, slow, ledger.skill('wait')), { watch: true });
  const approving = runtime.approvals.approve(OPERATOR, (await call('slow', {}, { caller: MODEL })).call_id);
  await until(() => ledger.entries.length === 1);
  writeFiles(dir, pay(500));
  await until(async () => (await call('pay')).output === 500);
  ledger.release();
  expect((await approving).result.error).toMatchObject(CHANGED);
});

test('an approval that holds the digest of one skill is good only where that skill invokes no other', async () => {
  const { runtime, call, dir } = await openProject(makeProject(FILES, skill('lone', returning(5), GUARDED)));
  const db = new DatabaseSync(join(dir, '.skillyard/skillyard.db'), { timeout: 5000 });
  const approveOld = async (id) => {
    const { call_id } = await call(id, {}, { caller: MODEL });
    const { manifest, config, allowedHosts, code } = runtime.skills.find(OPERATOR, id);
    const parts = [{ ...manifest, isolation: undefined }, config, allowedHosts, code.ready.sourceDigest];
    const digest = hash('sha256', JSON.stringify(parts), 'base64url');
    db.prepare('UPDATE calls SET approval_digest = ? WHERE id = ?').run(digest, call_id);
    return (await runtime.approvals.approve(OPERATOR, call_id)).result;
  };
  expect((await approveOld('lone')).output).toBe(5);
  expect((await approveOld('refund')).error.message).toContain('before Skillyard was upgraded');
  db.close();
});
