import { expect, test } from 'vitest';
import { ADMIN_TOKEN } from '../support/cli.js';
import { startLedger } from '../support/ledger.js';
import { ECHO, skill } from '../support/project.js';
import { until } from '../support/until.js';
import { startCluster } from './support/cluster.js';
import { startPostgres } from './support/postgres.js';

const settings = { cluster: { quick_ms: 0 } };

async function readiness({ url }) {
  const { ok, error } = await (await fetch(`${url}/readyz`)).json();
  return ok ? 'ready' : error.message;
}

test('nodes ride out the loss of Redis and of Postgres', async () => {
  const [ledger, postgres] = await Promise.all([startLedger(), startPostgres()]);
  const files = { ...ledger.skill('pay'), ...skill('echo', ECHO, { side_effect: false }) };
  const cluster = await startCluster({ files, settings, databaseUrl: postgres.url });
  const server = await cluster.serve();
  const worker = await cluster.worker({ args: ['--slots', '1'] });
  const count = (ref) => ledger.entries.filter((entry) => entry.ref === ref).length;
  const allAre = (pattern) =>
    until(async () => (await Promise.all([server, worker].map(readiness))).every((text) => pattern.test(text)));

  // One call is under way, and two wait in Redis.
  const underWay = server.call('pay', { ref: 'under way', hold: true });
  await until(() => count('under way') === 1);
  const waiting = server.call('pay', { ref: 'waiting' });
  await server.call('pay', { ref: 'stored' }, { async: true });
  await until(async () => (await cluster.queued('default')) === 2);

  await cluster.redis.stop();
  await allAre(/Redis/);
  const scraped = await fetch(`${server.url}/metrics`, { headers: { authorization: `Bearer ${ADMIN_TOKEN}` } });
  expect(await scraped.text(), 'the other figures still come').toContain('skillyard_store_up 1');
  expect((await server.call('pay', { ref: 'refused' })).error).toMatchObject({
    code: 'STORE_UNAVAILABLE',
    message: expect.stringMatching(/Redis/),
  });
  expect((await waiting).error).toMatchObject({ code: 'STORE_UNAVAILABLE', retryable: true });
  ledger.release();
  expect(await underWay, 'its result comes through Postgres').toMatchObject({ ok: true, output: { entry: 1 } });
  await until(() => count('stored') === 1);
  await cluster.redis.start();
  await allAre(/^ready$/);
  expect((await server.call('pay', { ref: 'after' })).ok).toBe(true);

  await postgres.stop();
  await allAre(/Postgres|database/);
  for (const options of [{}, { key: 'k' }, { async: true }])
    expect((await server.call('pay', { ref: 'refused' }, options)).error).toMatchObject({
      code: 'STORE_UNAVAILABLE',
      retryable: true,
    });
  expect((await server.call('echo', { a: 1 })).output, 'it needs no database').toEqual({ a: 1 });
  await postgres.start();
  await allAre(/^ready$/);
  expect((await server.call('pay', { ref: 'after' }, { key: 'k' })).ok).toBe(true);
  expect(['under way', 'stored', 'after', 'waiting', 'refused'].map(count)).toEqual([1, 1, 2, 0, 0]);
}, 180_000);

test('a call is never run twice, and its result outlives the nodes that had it', async () => {
  const [ledger, lookUps] = await Promise.all([startLedger(), startLedger()]);
  const files = {
    ...ledger.skill('pay'),
    ...ledger.skill('impatient', { limits: { queue_timeout_ms: 3000 } }),
    ...lookUps.skill('look-up', { side_effect: false }),
  };
  const cluster = await startCluster({ files, settings });
  const [server, doomed] = await Promise.all([cluster.serve(), cluster.serve()]);
  const worker = await cluster.worker({ args: ['--slots', '2'] });
  const count = (ref) => ledger.entries.filter((entry) => entry.ref === ref).length;

  const orphaned = doomed.call('pay', { ref: 'orphaned', hold: true }, { key: 'k' }).catch(() => 'cut off');
  const lookUp = server.call('look-up', { hold: true });
  await until(() => count('orphaned') === 1 && lookUps.entries.length === 1);
  await doomed.kill();
  expect(await orphaned).toBe('cut off');

  // Copies of waiting jobs stand for what a Redis that fails over may deliver again.
  const waiting = [server.call('pay', { ref: 'plain' }), server.call('pay', { ref: 'keyed' }, { key: 'other' })];
  const givenUp = [
    server.call('impatient', { ref: 'late' }),
    server.call('impatient', { ref: 'late' }, { key: 'late' }),
  ];
  const copies = await until(() =>
    cluster
      .withQueue('default', (queue) => queue.getPrioritized())
      .then((jobs) => jobs.length === 4 && jobs.map(({ name, data }) => ({ name, data }))),
  );
  for (const { error } of await Promise.all(givenUp)) expect(error.code).toBe('OVERLOADED');
  ledger.release();
  expect((await Promise.all(waiting)).map(({ ok }) => ok)).toEqual([true, true]);
  for (const { data } of copies) data.call.deadline = Date.now() + 60_000;
  await cluster.withQueue('default', (queue) => queue.addBulk(copies));
  expect((await server.call('pay', { ref: 'last' })).ok, 'it is behind the copies').toBe(true);
  expect(await server.call('pay', { ref: 'orphaned', hold: true }, { key: 'k' })).toMatchObject({
    output: { entry: 1 },
    replayed: true,
  });
  expect(['orphaned', 'plain', 'keyed', 'late'].map(count)).toEqual([1, 1, 1, 0]);

  // With the last worker dead, the server runs the call itself.
  await worker.kill();
  lookUps.release();
  expect(await lookUp).toMatchObject({ ok: true, output: { entry: 2 } });
  expect(await readiness(server)).toBe('ready');
}, 180_000);
