import { expect, test } from 'vitest';
import { workflow } from '../kinds/workflow/projects.js';
import { startLedger } from '../support/ledger.js';
import { skill } from '../support/project.js';
import { OPERATOR, openProject } from '../support/runtime.js';
import { until } from '../support/until.js';

const SETTINGS = { roles: { robot: { allow: ['*'] } }, triggers: { role: 'robot' } };
const ORDER = "module.exports = async (input, context) => { await context.emit('order.placed', input); return {}; };";
const KEYED = 'module.exports = async (_, context) => ({ length: context.secrets.SHOP_KEY.length });';

const times = (length, make) => Promise.all(Array.from({ length }, (_, index) => make(index)));

/** Features that lean on the store, used through two servers at once. `makeDir(files, settings)` makes the project. */
export function featureSuite(makeDir) {
  test('two servers do each thing once, and see what the other did', async () => {
    const ledger = await startLedger();
    const files = {
      ...ledger.skill('pay'),
      ...ledger.skill('ship', { triggers: [{ event: 'order.placed' }] }),
      ...ledger.skill('refund', { approval_required: true }),
      ...skill('order', ORDER, { emits: ['order.placed'], side_effect: false }),
      ...skill('keyed', KEYED, { required_secrets: ['SHOP_KEY'], side_effect: false }),
      ...workflow('flow', [{ id: 'pay', skill: 'pay', input: { what: 'step' } }]),
    };
    const dir = await makeDir(files, SETTINGS);
    const servers = await times(2, () => openProject(dir, { recovers: true }));
    const [one, other] = servers.map(({ runtime }) => runtime);
    const call = (at, ...args) => servers[at % 2].call(...args);
    const booked = (what) => ledger.entries.filter((entry) => entry.what === what).length;
    const user = { id: 'user1', roles: ['robot'], door: 'http' };

    const keyed = await times(12, (at) => call(at, 'pay', { what: 'keyed' }, { idempotencyKey: `${at % 3}` }));
    expect(keyed.map(({ ok }) => ok)).not.toContain(false);
    const flows = await times(4, (at) => call(at, 'flow', {}, { idempotencyKey: 'flow' }));
    expect(flows.map(({ ok }) => ok)).not.toContain(false);
    await times(8, () => one.submit({ skill: 'pay', input: { what: 'async' }, caller: OPERATOR }));
    await times(8, (at) => call(at, 'order', { what: 'event' }));

    const { call_id } = await call(0, 'refund', { what: 'approved' }, { caller: user });
    const decisions = await Promise.allSettled(
      [one, other].map(({ approvals }) => approvals.approve(OPERATOR, call_id)),
    );
    expect(decisions.map(({ status }) => status).toSorted()).toEqual(['fulfilled', 'rejected']);

    await (await one.secrets.ofProject()).set(OPERATOR, 'SHOP_KEY', 'twelve-chars', 'keyed');
    expect(await until(async () => (await call(1, 'keyed')).output)).toEqual({ length: 12 });
    const firsts = await Promise.all([one, other].map(({ access }) => access.tokens.createFirstAdmin()));
    expect(firsts.filter(Boolean)).toHaveLength(1);
    await one.releases.disable(OPERATOR, 'keyed');
    await until(async () => (await call(1, 'keyed')).error?.code === 'SKILL_UNAVAILABLE');

    const done = async (id) => (await other.calls.list(OPERATOR, { skill: id, status: 'done' })).items.length;
    await until(async () => (await done('ship')) === 8 && (await done('pay')) === 12 + 1 + 8);
    await until(async () => (await done('order')) === 8);
    await Promise.all([one, other].map(({ insight }) => insight.catchUp()));
    expect((await other.insight.healthOf(OPERATOR, 'order')).week).toMatchObject({ calls: 8, succeeded: 8 });
    await Promise.all([one.close(), other.close()]);
    expect(['keyed', 'step', 'async', 'event', 'approved'].map(booked)).toEqual([3, 1, 8, 8, 1]);
  });
}
