import { expect, onTestFinished, test } from 'vitest';
import { ClaimBudget, idsWithinBytes } from '../../src/store/claim-budget.js';
import { openDatabase } from '../../src/store/open-database.js';
import { makeProject } from '../support/project.js';

async function open() {
  const db = await openDatabase(makeProject());
  onTestFinished(() => db.close());
  await db.write([{ sql: 'CREATE TABLE work (id INTEGER PRIMARY KEY, input TEXT)' }]);
  const add = (id, input) => db.write([{ sql: 'INSERT INTO work VALUES (?, ?)', params: [id, input] }]);
  return { db, add };
}

test('long and short texts that share a batch come back as they were written', async () => {
  const { db, add } = await open();
  const texts = ['a\0b\x01', `${'é"'.repeat(300_000)}\0\x01`, null];
  await Promise.all(texts.map((text, id) => add(id, text)));
  expect((await db.read('SELECT input FROM work ORDER BY id')).map(({ input }) => input)).toEqual(texts);
});

test('a claim takes the large rows that fit, in order, and every small one', async () => {
  const { db, add } = await open();
  await Promise.all([100_000, 10, 100_000, 100_000, 10].map((length, id) => add(id, 'x'.repeat(length))));
  const sql = idsWithinBytes('SELECT id, octet_length(input) AS bytes FROM work', 'id');
  const within = async (bytes) => (await db.read(sql, [bytes])).map(({ id }) => id);
  expect(await within(0)).toEqual([1, 4]);
  expect(await within(1)).toEqual([0, 1, 4]);
  expect(await within(150_000)).toEqual([0, 1, 2, 4]);
});

test("one skill's large inputs leave room for another's", () => {
  const budget = new ClaimBudget();
  const whole = budget.roomFor('slow');
  const input = 'x'.repeat(1_000_000);
  const releases = [];
  while (budget.roomFor('slow') > 0) releases.push(budget.hold('slow', input));
  expect(budget.roomFor('other')).toBeGreaterThan(0);
  for (const release of releases) release();
  expect(budget.roomFor('slow')).toBe(whole);
});

test('after its thread has died, the database starts another, and has lost nothing', async () => {
  const threads = [];
  const note = (thread) => threads.push(thread);
  process.on('worker', note);
  onTestFinished(() => process.off('worker', note));
  const { db, add } = await open();
  await add(1, 'before');
  await threads.at(-1).terminate();
  await add(2, 'after');
  expect(await db.read('SELECT input FROM work ORDER BY id')).toEqual([{ input: 'before' }, { input: 'after' }]);
});
