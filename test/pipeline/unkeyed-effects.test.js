import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Cancellation } from '../../src/core/cancellation.js';
import { startServer } from '../support/cli.js';
import { startLedger } from '../support/ledger.js';
import { makeProject, skill } from '../support/project.js';
import { OPERATOR, openProject, startProject } from '../support/runtime.js';
import { until } from '../support/until.js';

const CALLERS = 8;

/** `refuse` makes one kind of write fail, as on a full disk, and gives the function that ends that. */
function openStore(dir) {
  const db = new DatabaseSync(join(dir, '.skillyard/skillyard.db'), { timeout: 5000 });
  onTestFinished(() => db.close());
  const refuse = (write) => {
    const name = write.replaceAll(/\W/g, '');
    db.exec(`CREATE TRIGGER ${name} BEFORE ${write} BEGIN SELECT raise(ABORT, 'refused'); END`);
    return () => db.exec(`DROP TRIGGER ${name}`);
  };
  return { db, refuse };
}

test('a server that is killed under load leaves a record of every effect, with the outcome of those that had ended', async () => {
  let server;
  const ledger = await startLedger(async (_, number) => {
    if (number === 300) server.child.kill('SIGKILL');
  });
  const code = `module.exports = (input, { callId }) =>
    fetch('${ledger.url}', { method: 'POST', body: JSON.stringify({ ...input, callId }) }).then((reply) => reply.json());`;
  const dir = makeProject(skill('pay', code, { network_policy: { allowed_hosts: [ledger.host] } }));
  server = await startServer(dir);
  const pay = (input) => server.request('POST', '/v1/skills/pay/call', { input });

  pay({ hold: true }).catch(() => {});
  await until(async () => (await server.request('GET', '/v1/calls?status=running')).body.items.length === 1);
  const keepPaying = async () => {
    for (;;) await pay({});
  };
  await Promise.allSettled(Array.from({ length: CALLERS }, keepPaying));
  await server.exited;
  ledger.release();

  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 11_000, shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
  const { runtime } = await openProject(dir);
  expect((await runtime.calls.get(OPERATOR, ledger.entries[299].callId)).error_code).toBe('OUTCOME_UNKNOWN');
  const { items } = await runtime.calls.list(OPERATOR, { limit: 1000 });
  const outcomes = new Map(items.map((call) => [call.call_id, call.ok ? 'ok' : call.error_code]));
  const effects = ledger.entries.map(({ callId }) => outcomes.get(callId));
  expect(new Set(effects)).toEqual(new Set(['ok', 'OUTCOME_UNKNOWN']));
  expect([effects[0], effects[299]]).toEqual(['OUTCOME_UNKNOWN', 'OUTCOME_UNKNOWN']);
  // Each caller has one call under way, and perhaps one whose ending was still to be written.
  expect(items.filter(({ ok }) => !ok).length).toBeLessThanOrEqual(1 + 2 * CALLERS);
});

test('a call that cannot be recorded does not begin, and is logged as one without an effect', async () => {
  const ledger = await startLedger();
  const { call, runtime, dir } = await startProject(ledger.skill('pay'));
  const { db, refuse } = openStore(dir);
  const allow = refuse('INSERT ON effect_batches');
  expect((await call('pay')).error.code).toBe('STORE_UNAVAILABLE');
  allow();
  expect((await call('pay')).output).toEqual({ entry: 1 });
  await runtime.close();
  // Only calls with an effect may wait in memory past the log's limit.
  expect(db.prepare('SELECT effect FROM calls ORDER BY id').all()).toEqual([{ effect: 0 }, { effect: 1 }]);
  expect(db.prepare('SELECT * FROM effect_batches').all()).toEqual([]);
});

test('a resend does not repeat an effect whose connection was lost while the store refused writes', async () => {
  const ledger = await startLedger();
  const { call, dir, logs } = await startProject(ledger.skill('pay'));
  const cancellation = new Cancellation();
  const orphan = call('pay', { hold: true }, { cancellation });
  await until(() => ledger.entries.length === 1);
  const allow = openStore(dir).refuse('UPDATE OF orphan_digest ON calls');
  cancellation.cancel('disconnected');
  await until(() => logs.some(({ message }) => message.startsWith('Cannot write the call log')));
  ledger.release();
  const first = await orphan;
  expect((await call('pay', { hold: true })).error?.code).toBe('STORE_UNAVAILABLE');
  allow();
  expect(await call('pay', { hold: true })).toEqual({ ...first, replayed: true });
  expect((await call('pay', { hold: true })).output).toEqual({ entry: 2 });
});

test('calls that another process took for lost during a stall are counted once, and stay as they were settled', async () => {
  const ledger = await startLedger();
  const stalled = await startProject(ledger.skill('pay'));
  const { runtime } = await openProject(stalled.dir);
  const { db, refuse } = openStore(stalled.dir);
  // The first process can write neither its lease, nor its log, nor how its last call ended.
  db.exec('CREATE TRIGGER lapse BEFORE INSERT ON leases BEGIN SELECT raise(IGNORE); END');
  const wake = refuse("INSERT ON calls WHEN NEW.status = 'done'");
  const allowUpdates = refuse('UPDATE ON calls');
  refuse("INSERT ON effect_batches WHEN NEW.entries LIKE '[[],%'");
  for (const id of ['nothing', 'pay', 'pay']) await stalled.call(id);
  const { call_id } = await stalled.call('pay');
  await stalled.runtime.calls.list(OPERATOR, {});
  allowUpdates();

  const counted = async () => {
    const { points } = await runtime.insight.overview(OPERATOR, '1h');
    return ['calls', 'failed'].map((name) => points.reduce((sum, point) => sum + point[name], 0));
  };
  await runtime.calls.settle(OPERATOR, call_id, { outcome: 'succeeded', output: 'by hand' });
  expect((await counted())[0]).toBe(3);
  wake();
  await stalled.runtime.close();
  expect(await counted()).toEqual([4, 0]);
  expect((await runtime.calls.get(OPERATOR, call_id)).result?.output).toBe('by hand');
});
