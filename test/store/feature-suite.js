import { expect, test } from 'vitest';
import { workflow } from '../kinds/workflow/projects.js';
import { startLedger } from '../support/ledger.js';
import { ECHO, skill } from '../support/project.js';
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
    await one.access.authenticate(firsts.find(Boolean), 'http');
    await until(async () => (await other.access.tokens.list(OPERATOR))[0].last_used_at);
    await (await one.secrets.ofUsers()).set({ ...user, roles: ['admin'], tenant: 'east' }, 'SHOP_KEY', 'of-one-user');
    const secrets = await other.secrets.ofProject();
    expect(await secrets.list(OPERATOR)).toMatchObject([{ user_values: [{ user: 'user1', tenant: 'east' }] }]);
    expect(await secrets.remarks(OPERATOR, 'SHOP_KEY')).toMatchObject([{ skill: 'keyed' }, { users: 1 }]);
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

  test('the call log knows steps and settlements, and the audit log is searched by part and by time', async () => {
    const files = {
      ...skill('stall', 'module.exports = () => new Promise(() => {});', {
        timeout_ms: 50,
        output_schema: { type: 'object' },
      }),
      ...skill('book', ECHO),
      ...skill('refund', ECHO, { approval_required: true }),
      ...workflow('flow', [{ id: 'seat', skill: 'book' }]),
    };
    const { runtime, call } = await openProject(await makeDir(files, SETTINGS), { recovers: true });
    const { calls, insight, approvals, access } = runtime;
    const admin = { id: 'Équipe_1', tenant: 'north', roles: ['admin'], door: 'http', tokenId: 'tok_1' };
    const listed = async (outcome) => (await calls.list(OPERATOR, { outcome })).items.map((each) => each.skill);

    const flow = await call('flow');
    const { call_id } = await call('stall', { cents: 5 });
    await until(async () => (await listed('unsettled')).length === 1 && (await listed('succeeded')).length === 2);
    expect((await insight.tree(OPERATOR, flow.call_id)).items.map(({ step }) => step)).toEqual([undefined, 'seat']);
    expect(await insight.overview(OPERATOR)).toMatchObject({ totals: { calls: 2, failed: 1 }, nested_calls: 1 });
    expect(await calls.get(OPERATOR, call_id)).toMatchObject({
      input: { cents: 5 },
      output_schema: { type: 'object' },
    });
    expect([await listed(' Failed'), await listed('degraded')]).toEqual([['stall'], []]);
    const { settled } = await calls.settle(admin, call_id, { outcome: 'succeeded', output: {} });
    expect(settled).toMatchObject({ by: 'Équipe_1', tenant: 'north', outcome: 'succeeded' });
    expect([await listed('settled'), await listed('unsettled'), await listed('failed')]).toEqual([['stall'], [], []]);
    await expect(listed('bad')).rejects.toThrow('outcome must be one of');

    await approvals.reject(admin, (await call('refund', { note: '"'.repeat(2000) })).call_id, 'Too much');
    // More entries than one read takes lie before those that are looked for.
    await times(1000, (at) =>
      access.audit.note({ actor: { id: `guest${at}`, door: 'http' }, action: 'upload.refused', subject: 'files' }),
    );
    const found = async (query) => (await access.audit.list(OPERATOR, query)).items;
    const both = await found({ actor: ' éQUIPE_' });
    expect(both).toMatchObject([
      { token: 'tok_1', detail: { skill: 'refund', reason: 'Too much', input_characters: 4011 } },
      { action: 'call.settled', detail: { skill: 'stall', outcome: 'succeeded' } },
    ]);
    const [last, first] = both;
    for (const query of [
      { actor: '"Équipe_1"' },
      { tenant: 'north' },
      { token: 'TOK_1', since: first.at },
      { action: 'CALL', until: last.at.slice(0, 10) },
    ])
      expect(await found(query)).toEqual(both);
    for (const query of [
      { actor: '"Équipe"' },
      { actor: 'north' },
      { actor: '%' },
      { actor: '_quipe' },
      { until: '2020-01-01' },
      { since: '2999-01-01T00:00+08:00' },
    ])
      expect(await found(query)).toEqual([]);
    const page = await access.audit.list(OPERATOR, { action: 'call', limit: 1 });
    expect([...page.items, ...(await found({ action: 'call', cursor: page.next_cursor }))]).toEqual(both);
    for (const since of ['2026-02-30', '2026-13-01', '01/02/2026', '2026-01-02T10:00'])
      await expect(found({ since })).rejects.toThrow('since must be a day');
  });
}
