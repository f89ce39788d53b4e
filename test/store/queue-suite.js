import { describe, expect, onTestFinished, test } from 'vitest';
import { Lease } from '../../src/store/lease.js';
import { LeasedQueue } from '../../src/store/leased-queue.js';
import { until } from '../support/until.js';

const CREATE = `CREATE TABLE tasks (id TEXT PRIMARY KEY, skill TEXT, input TEXT, due_at BIGINT, owner TEXT,
  tries INTEGER NOT NULL DEFAULT 0)`;
const TASKS = { name: 'tasks', pending: 'due_at IS NOT NULL', order: ['due_at'], onClaim: 'tries = tries + 1' };

const due = (limit) => ({ where: 'due_at <= ?', params: [Date.now()], limit, skill: 'one' });
const idsOf = (rows) => rows.map(({ id }) => id).sort();

function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}

/** What a leased queue must do on every database. `makeStore` is as for `databaseSuite`. */
export function queueSuite(makeStore) {
  async function setUp() {
    const open = await makeStore();
    const db = await open();
    await db.write([{ sql: CREATE }]);
    const sql = "INSERT INTO tasks (id, skill, due_at, owner, input) VALUES (?, 'one', ?, ?, ?)";
    const add = (...rows) =>
      db.write([{ sql, each: rows.map(({ id, at = 1, owner = null, input = '' }) => [id, at, owner, input]) }]);

    /** One process's queue, whose work deletes a row unless it returns another statement. */
    async function join({ work = async () => {}, room = 8, table, ...options } = {}) {
      const [db, logs, seen] = [await open(), [], []];
      const log = ({ message }) => logs.push(message);
      const lease = new Lease(db, log);
      const run = async (row) => {
        seen.push(row.id);
        await db.write([(await work(row, queue)) ?? { sql: 'DELETE FROM tasks WHERE id = ?', params: [row.id] }]);
      };
      const fill = () => queue.take(due(room - queue.size), run);
      const queue = new LeasedQueue({ db, lease, log }, { ...TASKS, ...table }, { fill, ...options });
      onTestFinished(() => queue.stop().then(() => lease.release()));
      const round = () => queue.poll().then(() => queue.drain());
      return { queue, lease, logs, seen, round };
    }
    return { db, add, join, rows: () => db.read('SELECT * FROM tasks ORDER BY id') };
  }

  describe('a leased queue', () => {
    test('claims the first rows that are due, up to the limit', async () => {
      const { add, join } = await setUp();
      await add(
        { id: 'a', at: 3 },
        { id: 'b', at: 2 },
        { id: 'c' },
        { id: 'dead', at: null },
        { id: 'e', at: 2 ** 50 },
      );
      const { queue } = await join();
      expect(idsOf(await queue.claim(due(2)))).toEqual(['b', 'c']);
      expect(await queue.claim(due(9))).toMatchObject([{ id: 'a', tries: 1 }]);
      expect(await queue.claim(due(9))).toEqual([]);
    });

    test('gives each row to one of several processes, which go on from one wake', async () => {
      const { add, join, rows } = await setUp();
      const all = Array.from({ length: 120 }, (_, index) => ({ id: `row${index}`, owner: index % 3 ? null : 'dead' }));
      await add(...all);
      const nodes = await Promise.all([1, 2, 3].map(() => join({ refills: true })));
      await Promise.all(nodes.map(({ queue }) => queue.poll()));
      await until(async () => (await rows()).length === 0);
      expect(idsOf(nodes.flatMap(({ seen }) => seen.map((id) => ({ id }))))).toEqual(idsOf(all));
    });

    test("takes over from an owner whose lease has expired, and refuses that owner's late release", async () => {
      const { db, add, join, rows } = await setUp();
      await add({ id: 'a' });
      const first = await join();
      const second = await join({ work: ({ id }, queue) => queue.release(id, { due_at: null }) });
      await first.queue.claim(due(1));
      await second.round();
      expect(second.seen).toEqual([]);
      expect(await second.queue.claimById('a')).toEqual([]);
      await first.lease.release();
      await second.round();
      expect(await db.write([first.queue.release('a', { due_at: 5 })])).toEqual([]);
      expect(await rows()).toMatchObject([{ owner: null, due_at: null, tries: 2 }]);
    });

    test('retries a released row only when it is due', async () => {
      const { db, add, join } = await setUp();
      await add({ id: 'a' });
      const later = { due_at: Date.now() + 60_000 };
      const { seen, round } = await join({ work: ({ id }, queue) => queue.release(id, later) });
      await round().then(round);
      expect(seen).toEqual(['a']);
      await db.write([{ sql: 'UPDATE tasks SET due_at = 1' }]);
      await round();
      expect(seen).toEqual(['a', 'a']);
    });

    test('reports work that throws, and tries it again after a pause', async () => {
      const { add, join, rows } = await setUp();
      await add({ id: 'a' });
      const work = ({ tries }) => (tries === 1 ? Promise.reject(new Error('No luck.')) : undefined);
      const { seen, logs, round } = await join({ work });
      await round().then(round);
      expect([seen, logs]).toEqual([['a'], ['Row a of tasks must wait: No luck.']]);
      await until(() => round().then(async () => (await rows()).length === 0));
      expect(seen).toEqual(['a', 'a']);
    });

    test.each([false, true])('with keepsOwnRows %s, a row stored as its own', async (keepsOwnRows) => {
      const { add, join } = await setUp();
      const { queue, lease, seen, round } = await join({ keepsOwnRows });
      await add({ id: 'a', owner: lease.owner });
      expect(idsOf(await queue.claimById('a'))).toEqual(['a']);
      await round();
      expect(seen).toEqual(keepsOwnRows ? [] : ['a']);
    });

    test('leaves running work alone, takes no more once stopped, and drains', async () => {
      const { add, join, rows } = await setUp();
      const { open, opened } = gate();
      await add({ id: 'a' });
      const { queue, seen } = await join({ work: () => opened, refills: true });
      await queue.poll();
      await queue.poll();
      expect(await rows()).toMatchObject([{ tries: 1 }]);
      await queue.stop();
      await add({ id: 'b' });
      queue.wake();
      open();
      await queue.drain();
      expect([seen, idsOf(await rows())]).toEqual([['a'], ['b']]);
    });

    test('claims no large input while those in hand fill its budget', async () => {
      const { add, join } = await setUp();
      const { open, opened } = gate();
      const input = 'x'.repeat(2_000_000);
      await add({ id: 'large', input }, { id: 'small', at: 2 });
      const { queue } = await join({ table: { largeInputs: true } });
      for (let index = 0; index < 500; index++)
        void queue.run({ id: `held${index}`, skill: 'one', input }, () => opened);
      expect(idsOf(await queue.claim(due(9)))).toEqual(['small']);
      open();
      await queue.drain();
      expect(idsOf(await queue.claim(due(9)))).toEqual(['large']);
    });
  });
}
