import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { query, workflow } from '../kinds/workflow/projects.js';
import { startLedger } from '../support/ledger.js';
import { ECHO, makeProject, skill, writeFiles } from '../support/project.js';
import { OPERATOR, openProject, startProject } from '../support/runtime.js';
import { until } from '../support/until.js';

const EMIT = "module.exports = async (input, context) => { await context.emit('order.placed', input); return input; };";
const ORDER = skill('order', EMIT, { emits: ['order.placed'] });
const ON_ORDER = { triggers: [{ event: 'order.placed' }] };
const triggers = (more) => ({
  'skillyard.yaml': `roles: { robot: { allow: ['*'] } }\ntriggers: { role: robot, retry_delay_ms: 20, ${more} }`,
});
const waiting = (dir) => query(dir, 'SELECT skill FROM deliveries ORDER BY skill').map(({ skill }) => skill);

test('an event waits for a listener whose folder is away', async () => {
  const ledger = await startLedger();
  const dir = makeProject(ORDER, ledger.skill('ship', ON_ORDER), triggers('max_deliveries: 10'));
  const { call, runtime } = await openProject(dir, { recovers: true });
  renameSync(join(dir, 'skills/ship'), join(dir, 'away'));
  await until(() => !runtime.skills.find(OPERATOR, 'ship'));
  await call('order', { n: 1 });
  await until(() => query(dir, "SELECT id FROM deliveries WHERE error_code = 'SKILL_NOT_FOUND'").length === 1);
  renameSync(join(dir, 'away'), join(dir, 'skills/ship'));
  await until(() => waiting(dir).length === 0);
  expect(ledger.entries).toMatchObject([{ n: 1 }]);
});

test('a process that starts while listeners are broken or away keeps their events, for a day if they stay away', async () => {
  const first = await startProject(ORDER, skill('away', ECHO, ON_ORDER), skill('emptied', ECHO, ON_ORDER));
  const { dir } = first;
  await first.runtime.close();
  renameSync(join(dir, 'skills/away'), join(dir, 'away'));
  writeFiles(dir, {
    ...triggers('max_deliveries: 1'),
    ...skill('misspelt', ECHO, { trigers: ['order.placed'] }),
    ...skill('other', ECHO, { emits: ['order.placed'], mistyped: true }),
    'skills/emptied/skill.yaml': '',
    'skills/unparsed/skill.yaml': 'id: unparsed\ndescription: "open\ntriggers:\n  - event: order.placed\n',
  });
  const oneShot = await openProject(dir, { longLived: false });
  expect(await oneShot.call('order')).toMatchObject({ ok: true });
  await oneShot.runtime.close();
  expect(waiting(dir)).toEqual(['away', 'emptied', 'misspelt', 'unparsed']);

  const { runtime, call } = await openProject(dir, { recovers: true });
  await until(async () => (await runtime.deadLetters.list(OPERATOR)).items.length === 4);
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 25 * 3_600_000, shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
  await call('order');
  expect(waiting(dir)).toEqual(['away', 'emptied', 'emptied', 'misspelt', 'misspelt', 'unparsed', 'unparsed']);
});

test('no call answers ok while the store refuses its events', async () => {
  const { call, dir, runtime } = await startProject(
    ORDER,
    skill('look', EMIT, { emits: ['order.placed'], side_effect: false }),
    workflow('flow', [{ id: 'a', skill: 'order' }]),
    skill('ship', ECHO, ON_ORDER),
  );
  query(dir, "CREATE TRIGGER no_room BEFORE INSERT ON deliveries BEGIN SELECT RAISE(FAIL, 'disk is full'); END");
  const refusal = (retryable, details) => ({ ok: false, error: { code: 'STORE_UNAVAILABLE', retryable, details } });
  expect(await call('order', { n: 1 }, { idempotencyKey: 'k' })).toMatchObject(refusal(true, { effect: 'possible' }));
  expect(await call('order')).toMatchObject(refusal(false, { effect: 'possible' }));
  expect(await call('look')).toMatchObject(refusal(true, {}));
  expect(await call('flow')).toMatchObject(refusal(false, { resumes: true }));

  query(dir, 'DROP TRIGGER no_room');
  expect(await call('order', { n: 1 }, { idempotencyKey: 'k' })).toMatchObject({ output: { n: 1 }, replayed: true });
  await runtime.close();
  expect(waiting(dir)).toHaveLength(3);
});
