import { expect, onTestFinished, test, vi } from 'vitest';
import { Cancellation } from '../../src/core/cancellation.js';
import { runCli, startServer } from '../support/cli.js';
import { startLedger } from '../support/ledger.js';
import { makeProject } from '../support/project.js';
import { OPERATOR, openProject, startProject } from '../support/runtime.js';
import { until } from '../support/until.js';

const KEY = { idempotencyKey: 'order-1' };
const DAY_MS = 24 * 3_600_000;

function moveClock(ms) {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + ms, shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
}

test('a repeat gets the first result, in any process, whatever the order of its keys', async () => {
  const ledger = await startLedger();
  const { call, dir } = await startProject(ledger.skill('pay'));
  const first = await call('pay', { a: 1, b: 2 }, KEY);
  expect(await call('pay', { b: 2, a: 1 }, KEY)).toEqual({ ...first, replayed: true });
  const cli = await runCli(dir, ['run', 'pay', '--input', '{"a":1,"b":2}', '--idempotency-key', 'order-1', '--json']);
  expect(JSON.parse(cli.stdout)).toEqual({ ...first, replayed: true });
  expect(ledger.entries).toHaveLength(1);
});

test('a key is bound to caller, skill id and input, but not to a version', async () => {
  const ledger = await startLedger();
  const input_schema = { type: 'object', properties: { n: { type: 'integer' } } };
  const { call, runtime } = await startProject(
    ledger.skill('pay', { version: '1.0.0', input_schema }),
    ledger.skill('pay', { version: '2.0.0' }, 'pay-2'),
    ledger.skill('refund'),
  );
  await call('pay', { n: 1 }, KEY);
  expect(await call('pay', { n: '1' }, KEY)).toMatchObject({ replayed: true });
  expect(await call('pay@2.0.0', { n: 1 }, KEY)).toMatchObject({ replayed: true, version: '1.0.0' });
  expect((await call('pay', { n: 2 }, KEY)).error.code).toBe('IDEMPOTENCY_CONFLICT');
  expect((await call('refund', { n: 1 }, KEY)).output).toEqual({ entry: 2 });
  const caller = { id: 'other', roles: ['admin'], door: 'library' };
  expect((await call('pay', { n: 1 }, { ...KEY, caller })).output).toEqual({ entry: 3 });
  await runtime.releases.disable(OPERATOR, 'pay');
  expect(await call('pay', { n: 1 }, KEY)).toMatchObject({ ok: true, replayed: true });
});

test('concurrent repeats in two runtimes wait for the one that runs', async () => {
  const ledger = await startLedger();
  const one = await startProject(ledger.skill('pay'));
  const two = await openProject(one.dir);
  const pending = Array.from({ length: 10 }, (_, i) => (i % 2 ? one : two).call('pay', { hold: true }, KEY));
  await until(() => ledger.entries.length > 0);
  ledger.release();
  const results = await Promise.all(pending);
  expect(results.map(({ output }) => output)).toEqual(Array(10).fill({ entry: 1 }));
  expect(results.filter(({ replayed }) => !replayed)).toHaveLength(1);
  expect(ledger.entries).toHaveLength(1);
});

test('a failure keeps the key only if it may have taken effect', async () => {
  const errors = [{ code: 'INVALID_INPUT' }, { effect: 'none', retryable: false }, {}];
  const ledger = await startLedger((_, number) => ({ error: errors[number - 1] }));
  const { call } = await startProject(ledger.skill('pay'));
  const replayed = [];
  for (let i = 0; i < 4; i++) replayed.push((await call('pay', {}, KEY)).replayed);
  expect(replayed).toEqual([undefined, undefined, undefined, true]);
});

test('a key lasts 7 days', async () => {
  const ledger = await startLedger();
  const { call } = await startProject(ledger.skill('pay'));
  await call('pay', {}, KEY);
  moveClock(6.9 * DAY_MS);
  expect((await call('pay', {}, KEY)).replayed).toBe(true);
  vi.setSystemTime(Date.now() + 0.2 * DAY_MS);
  expect((await call('pay', {}, KEY)).output).toEqual({ entry: 2 });
});

test('after a crash, a call that began is unknown until settled, and one that waited is free', async () => {
  const ledger = await startLedger();
  const dir = makeProject(ledger.skill('pay'), { 'skillyard.yaml': 'limits: { processes: 2 }' });
  const server = await startServer(dir);
  const keys = ['a', 'b', 'c', 'd'];
  for (const key of keys) {
    server
      .request('POST', '/v1/skills/pay/call', { input: { key, hold: true } }, { 'idempotency-key': key })
      .catch(() => {});
  }
  await until(async () => (await server.request('GET', '/v1/calls?status=running')).body.items.length === 4);
  await until(() => ledger.entries.length > 0);
  server.child.kill('SIGKILL');
  await server.exited;
  const began = ledger.entries[0].key;
  ledger.release();

  moveClock(11_000);
  const { call, runtime } = await openProject(dir);
  const caller = { id: 'admin', roles: ['admin'], door: 'http' };
  const repeat = (key) => call('pay', { key, hold: true }, { idempotencyKey: key, caller });
  const results = await Promise.all(keys.map(repeat));
  const unknown = results[keys.indexOf(began)];
  expect(unknown).toMatchObject({
    error: { code: 'OUTCOME_UNKNOWN', details: { cause: 'PROCESS_CRASHED' } },
    replayed: true,
  });
  expect(results.filter(({ ok }) => ok).length).toBeGreaterThanOrEqual(2);
  expect(new Set(ledger.entries.map(({ key }) => key)).size).toBe(ledger.entries.length);

  await runtime.calls.settle(OPERATOR, unknown.call_id, { outcome: 'succeeded', output: { entry: 1 } });
  expect(await repeat(began)).toMatchObject({ ok: true, output: { entry: 1 }, replayed: true });
  await expect(runtime.calls.settle(OPERATOR, unknown.call_id, { outcome: 'failed' })).rejects.toThrow(
    'unknown outcome',
  );
});

test('settling a call as failed frees its key', async () => {
  const ledger = await startLedger();
  const { call, runtime } = await startProject(ledger.skill('pay'));
  const cancellation = new Cancellation();
  const pending = call('pay', { hold: true }, { ...KEY, cancellation });
  await until(() => ledger.entries.length === 1);
  cancellation.cancel('cancelled');
  const { call_id } = await pending;
  const user = { id: 'operator', roles: [], door: 'http' };
  await expect(runtime.calls.settle(user, call_id, { outcome: 'failed' })).rejects.toMatchObject({ code: 'FORBIDDEN' });
  await runtime.calls.settle(OPERATOR, call_id, { outcome: 'failed' });
  ledger.release();
  expect((await call('pay', { hold: true }, KEY)).output).toEqual({ entry: 2 });
});

test('a lost connection cancels only what has no effect', async () => {
  const ledger = await startLedger();
  const { call } = await startProject(ledger.skill('pay'), ledger.skill('read', { side_effect: false }));
  const cancellation = new Cancellation();
  const [pay, read] = ['pay', 'read'].map((id) => call(id, { hold: true }, { cancellation }));
  await until(() => ledger.entries.length === 2);
  cancellation.cancel('disconnected');
  expect((await read).error.code).toBe('CANCELLED');
  ledger.release();
  expect((await pay).ok).toBe(true);
});

test.for(['while it runs', 'after it ended'])("a resend %s gets the orphan's result, once", async (when) => {
  const ledger = await startLedger();
  const { call } = await startProject(ledger.skill('pay'));
  const cancellation = new Cancellation();
  const orphan = call('pay', { n: 1, hold: true }, { cancellation });
  await until(() => ledger.entries.length === 1);
  cancellation.cancel('disconnected');
  const impatient = new Cancellation();
  setTimeout(() => impatient.cancel('disconnected'), 50);
  expect((await call('pay', { n: 1, hold: true }, { cancellation: impatient })).error.code).toBe('CANCELLED');
  expect((await call('pay', { other: true })).replayed).toBeUndefined();
  const early = when === 'while it runs' && call('pay', { hold: true, n: 1 });
  ledger.release();
  const first = await orphan;
  expect(await (early || call('pay', { hold: true, n: 1 }))).toEqual({ ...first, replayed: true });
  expect((await call('pay', { hold: true, n: 1 })).output).toEqual({ entry: 3 });
});

test("an orphan's result goes to no other caller, and to none after a minute", async () => {
  const ledger = await startLedger();
  const { call } = await startProject(ledger.skill('pay'));
  const cancellation = new Cancellation();
  const orphan = call('pay', { hold: true }, { cancellation });
  await until(() => ledger.entries.length === 1);
  cancellation.cancel('disconnected');
  ledger.release();
  await orphan;
  const caller = { id: 'other', roles: ['admin'], door: 'mcp' };
  expect((await call('pay', { hold: true }, { caller })).output).toEqual({ entry: 2 });
  moveClock(61_000);
  expect((await call('pay', { hold: true })).output).toEqual({ entry: 3 });
});
