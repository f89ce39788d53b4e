import { expect, onTestFinished, test, vi } from 'vitest';
import { startServer } from '../support/cli.js';
import { startLedger } from '../support/ledger.js';
import { ECHO, makeProject, skill } from '../support/project.js';
import { OPERATOR, openProject, startProject } from '../support/runtime.js';
import { until } from '../support/until.js';
import { openYard, startYard } from '../support/yard.js';

const finished = (yard, { call_id }) =>
  until(async () => {
    const record = await yard.calls.get(call_id);
    return record.status === 'done' && record.result;
  });

test('an async call waits in the store until a server runs it, by priority', async () => {
  const ledger = await startLedger();
  const input_schema = { type: 'object', properties: { n: { type: 'integer' } } };
  const { yard, dir } = await startYard(ledger.skill('pay', { input_schema, limits: { max_concurrent: 1 } }));
  const low = await yard.submit('pay', { n: '1' }, { priority: 0 });
  await yard.submit('pay', { n: 2 }, { priority: 100 });
  expect(await yard.calls.get(low.call_id)).toMatchObject({ status: 'queued' });
  expect((await yard.submit('pay', { n: 'x' })).error.code).toBe('INVALID_INPUT');
  await openProject(dir, { recovers: true });
  expect(await finished(yard, low)).toMatchObject({ ok: true, call_id: low.call_id, repairs: [{ path: 'n' }] });
  expect(ledger.entries.map(({ n }) => n)).toEqual([2, 1]);
  expect((await yard.calls.get(low.call_id)).input).toBeUndefined();
});

test('a key joins async and direct repeats to one call', async () => {
  const ledger = await startLedger();
  const { yard, dir } = await startYard(ledger.skill('pay'));
  const key = { idempotencyKey: 'k' };
  const first = await yard.submit('pay', {}, key);
  expect(await yard.submit('pay', {}, key)).toEqual(first);
  expect((await yard.submit('pay', { other: 1 }, key)).error.code).toBe('IDEMPOTENCY_CONFLICT');
  const direct = yard.call('pay', {}, key);
  await openProject(dir, { recovers: true });
  expect(await direct).toMatchObject({ call_id: first.call_id, replayed: true, output: { entry: 1 } });
});

test('cancel reaches a queued call, and a running one in another process', async () => {
  const ledger = await startLedger();
  const { yard, dir } = await startYard(ledger.skill('read', { side_effect: false }));
  const queued = await yard.submit('read');
  expect(await yard.calls.cancel(queued.call_id)).toMatchObject({ status: 'done', error_code: 'CANCELLED' });
  const running = await yard.submit('read', { hold: true });
  await startServer(dir);
  await until(() => ledger.entries.length === 1);
  await yard.calls.cancel(running.call_id);
  expect((await finished(yard, running)).error.code).toBe('CANCELLED');
  expect(ledger.entries).toHaveLength(1);
});

test('the queue is bounded', async () => {
  const { yard } = await startYard(skill('echo', ECHO), { 'skillyard.yaml': 'limits: { async_queue: 2 }' });
  const answers = await Promise.all([1, 2, 3].map(() => yard.submit('echo')));
  expect(answers.map(({ error }) => error?.code)).toEqual([undefined, undefined, 'OVERLOADED']);
});

test('after SIGKILL, a call without effects runs again and one with effects is unknown', async () => {
  const ledger = await startLedger();
  const { yard, dir } = await startYard(ledger.skill('pay'), ledger.skill('read', { side_effect: false }));
  const [pay, read] = await Promise.all(['pay', 'read'].map((id) => yard.submit(id, { id, hold: true })));
  const server = await startServer(dir);
  await until(() => ledger.entries.length === 2);
  server.child.kill('SIGKILL');
  await server.exited;
  ledger.release();
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 11_000, shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
  await openProject(dir, { recovers: true });
  expect((await finished(yard, pay)).error.code).toBe('OUTCOME_UNKNOWN');
  expect((await finished(yard, read)).ok).toBe(true);
  expect(ledger.entries.map(({ id }) => id).sort((a, b) => a.localeCompare(b))).toEqual(['pay', 'read', 'read']);
});

test('a shutdown lets running calls finish and refuses new ones', async () => {
  const ledger = await startLedger();
  const { call, runtime, dir } = await startProject(ledger.skill('pay'));
  const running = call('pay', { hold: true });
  await until(() => ledger.entries.length === 1);
  const closed = runtime.close();
  await until(async () => (await runtime.obstacles()).length > 0);
  expect((await call('pay')).error.code).toBe('OVERLOADED');
  ledger.release();
  await closed;
  const { yard } = await openYard(dir);
  expect(await yard.calls.get((await running).call_id)).toMatchObject({ status: 'done', ok: true });
});

test('a shutdown that runs out of time gives async calls without effects back to the queue', async () => {
  const ledger = await startLedger();
  const dir = makeProject(ledger.skill('read', { side_effect: false }), {
    'skillyard.yaml': 'limits: { drain_ms: 10 }',
  });
  const { runtime } = await openProject(dir, { recovers: true });
  const { call_id } = await runtime.submit({ skill: 'read', input: { hold: true }, caller: OPERATOR });
  await until(() => ledger.entries.length === 1);
  await runtime.close();
  const { yard } = await openYard(dir);
  expect((await yard.calls.get(call_id)).status).toBe('queued');
});

test('neither a full queue nor an open circuit fails an accepted call', async () => {
  const ledger = await startLedger((_, number) => (number <= 3 ? { error: {} } : undefined));
  const manifest = { retry_policy: { max_attempts: 1 }, circuit_breaker: { min_calls: 2, open_ms: 200 } };
  const { yard, dir } = await startYard(ledger.skill('pay', manifest), {
    'skillyard.yaml': 'limits: { queue: 4, processes: 2 }',
  });
  const accepted = await Promise.all(Array.from({ length: 40 }, () => yard.submit('pay')));
  await openProject(dir, { recovers: true });
  const results = await Promise.all(accepted.map((answer) => finished(yard, answer)));
  expect(results.filter(({ ok }) => !ok).map(({ error }) => error.code)).toEqual(
    Array(3).fill('SKILL_EXECUTION_FAILED'),
  );
  expect(ledger.entries).toHaveLength(40);
});

test('an async call gets the defaults of the version that runs it', async () => {
  const withDefault = (name) => ({ input_schema: { type: 'object', properties: { [name]: { default: 1 } } } });
  const { yard, dir } = await startYard(
    skill('echo', ECHO, { version: '1.0.0', ...withDefault('old') }),
    skill('echo', ECHO, { version: '2.0.0', ...withDefault('new') }, 'next'),
  );
  const accepted = await yard.submit('echo');
  const { runtime } = await openProject(dir);
  await runtime.releases.promote(OPERATOR, 'echo@2.0.0');
  await openProject(dir, { recovers: true });
  expect((await finished(yard, accepted)).output).toEqual({ new: 1 });
});

test('an async call runs on the version that a rollout gave it when it was accepted', async () => {
  const version = (number) => skill('echo', ECHO, { version: number, side_effect: false }, number);
  const { runtime, dir } = await startProject(version('1.0.0'), version('1.1.0'));
  await runtime.releases.promote(OPERATOR, 'echo@1.0.0');
  await runtime.releases.rollout(OPERATOR, 'echo@1.1.0', { percent: 50 });
  await Promise.all(Array.from({ length: 30 }, () => runtime.submit({ skill: 'echo', input: {}, caller: OPERATOR })));
  const versions = async (status) =>
    (await runtime.calls.list(OPERATOR, { status })).items.map((record) => record.version);
  const accepted = await versions('queued');
  await openProject(dir, { recovers: true });
  await until(async () => (await versions('done')).length === 30);
  expect(await versions('done')).toEqual(accepted);
});
