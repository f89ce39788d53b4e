import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { teller, told } from '../secrets/support.js';
import { startLedger } from '../support/ledger.js';
import { makeProject } from '../support/project.js';
import { until } from '../support/until.js';
import { startCluster } from './support/cluster.js';
import { startPostgres } from './support/postgres.js';

const run = promisify(execFile);

test('a dump and the key bring a cluster back on another Postgres, by the steps of docs/topics/operations.md', async () => {
  const ledger = await startLedger();
  const files = { ...ledger.skill('pay'), ...ledger.skill('later', { pool: 'night' }), ...teller('tell', ['API_KEY']) };
  const settings = { cluster: { run_without_workers: true } };
  const [lost, postgres] = await Promise.all([startCluster({ files, settings }), startPostgres()]);
  const old = await lost.serve();
  await old.request('POST', '/v1/secrets/API_KEY', { value: 'the-stored-value', skill: 'tell' });
  expect(await old.call('pay', { order: 1 }, { key: 'first' })).toMatchObject({ ok: true });
  const wanted = await old.call('later', { order: 2 }, { async: true });
  const unwanted = await old.call('later', { order: 3 }, { async: true });
  const dump = join(makeProject(), 'skillyard.dump');
  await run('pg_dump', ['--format=custom', `--file=${dump}`, lost.databaseUrl]);
  await Promise.all([old.kill(), lost.redis.stop()]);

  await run('pg_restore', ['--no-owner', '--single-transaction', `--dbname=${postgres.url}`, dump]);
  const restored = await startCluster({ settings, databaseUrl: postgres.url });
  const queued = JSON.parse((await restored.run(['calls', '--status', 'queued', '--json'])).stdout);
  expect(queued.map(({ call_id }) => call_id)).toEqual([unwanted.call_id, wanted.call_id]);
  expect(await restored.run(['calls', 'cancel', unwanted.call_id])).toMatchObject({ status: 0 });

  const [server] = await Promise.all([restored.serve(), restored.worker({ args: ['--pool', 'night'] })]);
  expect(await server.call('pay', { order: 1 }, { key: 'first' })).toMatchObject({ ok: true, replayed: true });
  expect(told(await server.call('tell'))).toEqual({ API_KEY: 'the-stored-value' });
  await until(async () => (await server.request('GET', `/v1/calls/${wanted.call_id}`)).body.status === 'done');
  expect(ledger.entries.map(({ order }) => order)).toEqual([1, 2]);
}, 180_000);
