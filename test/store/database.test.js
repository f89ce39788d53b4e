import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { openDatabase } from '../../src/store/open-database.js';
import { makeProject } from '../support/project.js';
import { databaseSuite, insert } from './database-suite.js';

async function open(dir = makeProject()) {
  const db = await openDatabase(dir);
  onTestFinished(() => db.close());
  return db;
}

databaseSuite(() => {
  const dir = makeProject();
  return () => open(dir);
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
