import { expect, onTestFinished, test, vi } from 'vitest';
import { workflow } from '../kinds/workflow/projects.js';
import { runCli } from '../support/cli.js';
import { startLedger } from '../support/ledger.js';
import { makeProject, skill, writeFiles } from '../support/project.js';
import { OPERATOR, openProject, startProject } from '../support/runtime.js';
import { until } from '../support/until.js';

const EMIT = `module.exports = async ({ event = 'order.placed', fail, ...data }, context) => {
  await context.emit(event, data);
  if (fail) throw new Error('no');
};`;
const ORDER = skill('order', EMIT, { emits: ['order.placed'] });
const ON_ORDER = { triggers: [{ event: 'order.placed' }] };
const SETTINGS = {
  'skillyard.yaml': `roles: { robot: { allow: ['*'], deny: [barred] } }
triggers: { role: robot, max_deliveries: 2, retry_delay_ms: 1 }`,
};
const SERVER = { recovers: true };

const deadLetters = (runtime, count) =>
  until(async () => {
    const { items } = await runtime.deadLetters.list(OPERATOR);
    return items.length === count && items.sort((a, b) => a.skill.localeCompare(b.skill));
  });

test('events of calls that succeeded wait for a server, and reach each listener once', async () => {
  const ledger = await startLedger();
  const ship = ledger.skill('ship', ON_ORDER);
  const first = await startProject(ORDER, ledger.skill('bill', ON_ORDER), ship, SETTINGS);
  writeFiles(first.dir, ledger.skill('ship', { ...ON_ORDER, mistyped: true }));
  await until(() => !first.runtime.skills.find(OPERATOR, 'ship'));
  expect((await first.call('order', { n: 0, fail: true })).ok).toBe(false);
  expect((await first.call('order', { event: 'other' })).error.message).toContain('"emits"');
  const placed = await first.call('order', { n: 1 }, { idempotencyKey: 'k' });
  await first.call('order', { n: 1 }, { idempotencyKey: 'k' });
  await first.runtime.close();
  writeFiles(first.dir, ship);

  const servers = await Promise.all([1, 2].map(() => openProject(first.dir, SERVER)));
  const delivered = async () =>
    (await servers[0].runtime.calls.list(OPERATOR, { caller: 'trigger', status: 'done' })).items;
  await until(async () => (await delivered()).length === 2);
  expect(await delivered()).toMatchObject(
    Array(2).fill({ ok: true, door: 'trigger', trace_id: placed.trace_id, parent_id: placed.call_id }),
  );
  await Promise.all(servers.map(({ runtime }) => runtime.close()));
  expect(ledger.entries.map(({ n }) => n)).toEqual([1, 1]);
});

test('what cannot be delivered is a dead letter, to retry or discard', async () => {
  let down = true;
  const ledger = await startLedger(() => (down ? { error: {} } : undefined));
  const flaky = ledger.skill('flaky', { ...ON_ORDER, side_effect: false, retry_policy: { max_attempts: 1 } });
  const dir = makeProject(ORDER, ledger.skill('barred', ON_ORDER), ledger.skill('effect', ON_ORDER), flaky, SETTINGS);
  const { call, runtime } = await openProject(dir, SERVER);
  await call('order', { n: 1 });
  const letters = await deadLetters(runtime, 3);
  expect(letters.map(({ skill, attempts, error_code, input }) => [skill, attempts, error_code, input])).toEqual([
    ['barred', 1, 'SKILL_NOT_FOUND', { n: 1 }],
    ['effect', 1, 'SKILL_EXECUTION_FAILED', { n: 1 }],
    ['flaky', 2, 'SKILL_EXECUTION_FAILED', { n: 1 }],
  ]);
  down = false;
  expect((await runCli(dir, ['events', 'retry', letters[1].id])).status).toBe(0);
  await until(() => ledger.entries.length === 4);
  await runtime.deadLetters.discard(OPERATOR, letters[0].id);
  expect(JSON.parse((await runCli(dir, ['events', 'dead', '--json'])).stdout)).toMatchObject([{ skill: 'flaky' }]);
});

test('a full outbox refuses callers, and is emptied by a workflow whose step emits', async () => {
  const ledger = await startLedger();
  const first = await startProject(
    skill('order', EMIT, { emits: ['order.placed', 'order.packed'], side_effect: false }),
    workflow('pack', [{ id: 'tell', skill: 'order', input: { event: 'order.packed' } }], ON_ORDER),
    ledger.skill('ship', { triggers: ['order.packed'] }),
    { 'skillyard.yaml': `${SETTINGS['skillyard.yaml']}\nlimits: { async_queue: 2 }` },
  );
  let placed = 0;
  await until(async () => {
    const { ok, error } = await first.call('order');
    if (ok) placed++;
    return error?.code === 'OVERLOADED';
  });
  await openProject(first.dir, SERVER);
  await until(() => ledger.entries.length === placed);
});

test('a loop of events ends, and nothing runs without a role', async () => {
  const loop = skill('loop', EMIT, { emits: ['order.placed'], ...ON_ORDER });
  const dir = makeProject(
    loop,
    skill('other', 'module.exports = () => null;', { triggers: [{ event: 'x' }] }),
    skill('x', EMIT, { emits: ['x'] }),
    {
      'skillyard.yaml': 'roles: { robot: { allow: [loop] } }\nskills: { loop: { trigger_role: robot } }',
    },
  );
  const { call, runtime } = await openProject(dir, SERVER);
  await call('loop');
  await call('x', { event: 'x' });
  expect(await deadLetters(runtime, 2)).toMatchObject([
    { error_code: 'DEPTH_EXCEEDED' },
    { error_code: 'FORBIDDEN', error_message: expect.stringContaining('triggers.role') },
  ]);
  expect((await runtime.skills.check(OPERATOR, 'other')).problems).toContainEqual(
    expect.objectContaining({ fix: expect.stringContaining('triggers.role') }),
  );
});

test('a schedule fires once among two servers, and missed times fire as one', async () => {
  vi.useFakeTimers({ toFake: ['Date'], now: new Date('2030-01-01T12:00:00Z'), shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
  const ledger = await startLedger();
  const triggers = [
    { cron: '0 9 * * *', timezone: 'Asia/Shanghai', input: { daily: true } },
    { cron: '* * * * * *', input: { tick: true } },
  ];
  const dir = makeProject(ledger.skill('report', { triggers }), SETTINGS);
  const servers = await Promise.all([1, 2].map(() => openProject(dir, SERVER)));
  const count = (field) => ledger.entries.filter((entry) => entry[field]).length;
  const dailyAt = async (time) => {
    vi.setSystemTime(new Date(time));
    const ticks = count('tick');
    await until(() => count('tick') >= ticks + 2);
    return count('daily');
  };
  expect(await dailyAt('2030-01-01T12:00:00Z')).toBe(0);
  expect(await dailyAt('2030-01-02T01:00:00Z')).toBe(1);
  expect(await dailyAt('2030-01-09T02:00:00Z')).toBe(2);
  await Promise.all(servers.map(({ runtime }) => runtime.close()));
});
