import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { MIGRATIONS } from '../../dist/store/migrate.js';
import { openDatabase } from '../../dist/store/open-database.js';
import { makeProject } from '../support/project.js';

async function open(dir = makeProject()) {
  const db = await openDatabase(dir);
  onTestFinished(() => db.close());
  return db;
}

const insert = (name) => ({
  sql: 'INSERT INTO chores (name, at) VALUES (?, ?) ON CONFLICT DO NOTHING RETURNING name',
  params: [name, 2 ** 52],
  required: true,
});

test('a write is all or nothing, and spares the writes committed with it', async () => {
  const db = await open();
  const outcomes = await Promise.allSettled([
    db.write([insert('a')]),
    db.write([insert('b'), insert('a')]),
    db.write([insert('c'), { sql: 'INSERT INTO chores (name, at) VALUES (?, NULL)', params: ['d'] }]),
    db.write([insert('e')], { sync: true }),
  ]);
  expect(outcomes.map(({ value, reason }) => reason?.code ?? value)).toEqual([
    [{ name: 'a' }],
    undefined,
    'STORE_UNAVAILABLE',
    [{ name: 'e' }],
  ]);
  expect(await db.read('SELECT name, at FROM chores ORDER BY name')).toEqual([
    { name: 'a', at: 2 ** 52 },
    { name: 'e', at: 2 ** 52 },
  ]);
});

test('connections that start together migrate once', async () => {
  const dir = makeProject();
  const [db] = await Promise.all([1, 2, 3, 4].map(() => open(dir)));
  expect(await db.read('SELECT version FROM migrations')).toHaveLength(MIGRATIONS.length);
});

test('a newer database is refused', async () => {
  const dir = makeProject();
  await (await open(dir)).write([{ sql: 'INSERT INTO migrations (version) VALUES (999)' }]);
  await expect(openDatabase(dir)).rejects.toThrow('Upgrade Skillyard');
});

test('a file that is no database is named, and left alone', async () => {
  const dir = makeProject({ 'skillyard.db': 'not a database, but long enough to have a header'.repeat(9) });
  await expect(openDatabase(dir)).rejects.toThrow(/skillyard\.db cannot be used: .*not a database/);
});

test("reads go on while a write waits for another program's lock", async () => {
  const dir = makeProject();
  const db = await open(dir);
  const other = new DatabaseSync(join(dir, 'skillyard.db'));
  other.exec('BEGIN IMMEDIATE');
  const write = db.write([insert('a')]);
  expect(await db.read('SELECT name FROM chores')).toEqual([]);
  other.close();
  expect(await write).toEqual([{ name: 'a' }]);
});
