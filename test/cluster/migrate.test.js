import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, inject, test } from 'vitest';
import { stringify } from 'yaml';
import { MIGRATIONS } from '../../src/store/migrate.js';
import { rules, SETTINGS } from '../extensions/market/support.js';
import { runCli } from '../support/cli.js';
import { startLedger } from '../support/ledger.js';
import { makeProject, skill, writeFiles } from '../support/project.js';
import { OPERATOR, openProject } from '../support/runtime.js';
import { until } from '../support/until.js';
import { KEY, startCluster } from './support/cluster.js';
import { freshDatabase, query } from './support/postgres.js';

const SHOP = 'module.exports = async (_, context) => ({ length: context.secrets.SHOP_KEY.length });';
const AUTHOR = { id: 'user1', roles: ['lead'], door: 'http' };

const migrate = (dir, args = [], env = {}) => runCli(dir, ['migrate', ...args], { env });
const refusal = (text) => ({ status: 1, stderr: expect.stringContaining(text) });
const databaseOf = (dir) => join(dir, '.skillyard/skillyard.db');

test('a project goes on in a cluster where it left off', { timeout: 180_000 }, async () => {
  const ledger = await startLedger();
  const bucket = { ...inject('bucket'), prefix: 'migrated' };
  const dir = makeProject(
    ledger.skill('pay'),
    ledger.skill('refund', { approval_required: true }),
    skill('shop', SHOP, { required_secrets: ['SHOP_KEY'], side_effect: false }),
    { 'skillyard.yaml': stringify(SETTINGS) },
  );
  const { runtime, call } = await openProject(dir);
  const { token } = await runtime.access.tokens.create(OPERATOR, { user: 'user1', roles: ['lead'] });
  await (await runtime.secrets.ofProject()).set(OPERATOR, 'SHOP_KEY', 'twelve-chars', 'shop');
  const paid = await call('pay', { n: 0 }, { caller: AUTHOR, idempotencyKey: 'k' });
  const waiting = await call('refund', { n: 1 }, { caller: AUTHOR });
  for (const n of [2, 3]) await runtime.submit({ skill: 'pay', input: { n }, caller: AUTHOR });
  const file = await runtime.files.store(AUTHOR, { name: 'a.txt' }, Buffer.from('the content'));
  const desk = await runtime.market.open();
  const submission = await desk.submitManifest(AUTHOR, { purpose: 'A test.' }, rules('tier', '1.0.0'));
  await until(async () => (await desk.get(AUTHOR, submission.id)).status === 'in_review');
  const submitted = await desk.download(AUTHOR, submission.id);

  const settings = { ...SETTINGS, cluster: { files: bucket } };
  const cluster = await startCluster({ settings });
  expect(await migrate(dir, ['--to', cluster.databaseUrl])).toMatchObject(refusal('Another process'));
  await runtime.close();
  expect(await migrate(dir, ['--to', cluster.databaseUrl])).toMatchObject(refusal('cluster.files'));

  const before = readFileSync(databaseOf(dir));
  const key = readFileSync(join(dir, '.skillyard/key'), 'utf8').trim();
  const configure = (files) => {
    const folder = cluster.folder({ settings: { cluster: { files } } });
    writeFiles(dir, { 'skillyard.yaml': readFileSync(join(folder, 'skillyard.yaml')) });
  };
  configure({ ...bucket, secret_access_key: 'wrong' });
  expect(await migrate(dir, [], { SKILLYARD_KEY: KEY })).toMatchObject(refusal("is not this project's key"));
  expect((await migrate(dir)).status).toBe(1);
  configure(bucket);
  const { stdout, stderr } = await migrate(dir, ['--json']);
  expect(JSON.parse(stdout)).toMatchObject({
    copied: { tables: { tokens: 1, secrets: 1, calls: 4 }, files: 1, packages: 1, skills: 3 },
    key: 'file',
  });
  expect(stdout + stderr).not.toContain(key);
  expect(readFileSync(databaseOf(dir)).equals(before)).toBe(true);

  await expect(cluster.serve()).rejects.toThrow('differs from the key');
  const env = { SKILLYARD_KEY: key };
  const [server] = await Promise.all([cluster.serve({ env }), cluster.worker({ env })]);
  const headers = { authorization: `Bearer ${token}` };
  const post = async (path, body, more) => (await server.request('POST', path, body, { ...headers, ...more })).body;
  const download = async (path) => Buffer.from(await (await fetch(server.url + path, { headers })).arrayBuffer());
  expect(await post('/v1/skills/shop/call', { input: {} })).toMatchObject({ output: { length: 12 } });
  expect(await post('/v1/skills/pay/call', { input: { n: 0 } }, { 'idempotency-key': 'k' })).toMatchObject({
    output: paid.output,
    replayed: true,
  });
  const approved = await server.request('POST', `/v1/calls/${waiting.call_id}/approve`, {});
  expect(approved).toMatchObject({ status: 200, body: { ok: true } });
  await until(() => ledger.entries.length === 4);
  expect(String(await download(`/v1/files/${encodeURIComponent(file.ref)}`))).toBe('the content');
  expect(await download(`/v1/market/submissions/${submission.id}/package`)).toEqual(submitted);

  expect((await migrate(dir)).stdout).toContain('Nothing was changed');
  expect(ledger.entries.map(({ n }) => n).toSorted((a, b) => a - b)).toEqual([0, 1, 2, 3]);
});

test('an older database is copied whole or not at all, and only to an empty one', async () => {
  const dir = makeProject({ '.skillyard/.gitignore': '*' });
  const [url, foreign] = await Promise.all([freshDatabase(), freshDatabase()]);
  expect(await migrate(dir, ['--to', url])).toMatchObject(refusal('no state to copy'));
  const change = (sql) => {
    const db = new DatabaseSync(databaseOf(dir));
    db.exec(sql);
    db.close();
  };
  change(`CREATE TABLE migrations (version INTEGER PRIMARY KEY); INSERT INTO migrations VALUES (1);
    ${MIGRATIONS[0].join(';')};
    WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 4500) INSERT INTO chores SELECT i, i FROM n;
    INSERT INTO leases VALUES ('a', 'not a number'), ('b' || char(1, 1), 1)`);
  expect(await migrate(dir, ['--to', url])).toMatchObject(refusal('invalid input'));
  expect(await query(url, 'SELECT * FROM chores')).toEqual([]);

  change("DELETE FROM leases WHERE owner = 'a'");
  const before = readFileSync(databaseOf(dir));
  await query(foreign, 'CREATE TABLE invoices (id TEXT)');
  expect(await migrate(dir, ['--to', foreign])).toMatchObject(refusal('other data, in invoices'));
  expect(await query(foreign, "SELECT 1 FROM pg_tables WHERE schemaname = 'public'")).toHaveLength(1);
  expect((await migrate(dir, ['--to', url])).stdout).toContain('Copied 4502 rows');
  expect(await query(url, 'SELECT owner FROM leases'), 'both store a NUL alike').toEqual([{ owner: 'b\x01\x01' }]);
  expect(readFileSync(databaseOf(dir)).equals(before)).toBe(true);

  change('DELETE FROM chores');
  expect(await migrate(dir, ['--to', url])).toMatchObject(refusal('other data, in chores'));
});
