import { expect, test } from 'vitest';
import { FileTable } from '../../src/files/file-table.js';
import { countUse } from '../../src/secrets/uses.js';
import { MIGRATIONS } from '../../src/store/migrate.js';
import { queueSuite } from './queue-suite.js';

const CHORE = 'INSERT INTO chores (name, at) VALUES (?, ?)';

export const insert = (name) => ({
  sql: `${CHORE} ON CONFLICT DO NOTHING RETURNING name`,
  params: [name, 2 ** 52],
  required: true,
});

export const namesIn = async (db) => (await db.read('SELECT name FROM chores ORDER BY name')).map(({ name }) => name);

const range = (length) => Array.from({ length }, (_, index) => index);

/** What every database must do. `makeStore` makes an empty one, and gives a function that opens a connection to it. */
export function databaseSuite(makeStore) {
  queueSuite(makeStore);

  const connect = async (count = 1) => {
    const open = await makeStore();
    return Promise.all(range(count).map(() => open()));
  };

  test('a write is all or nothing, and spares the writes committed with it', async () => {
    const [db] = await connect();
    const outcomes = await Promise.allSettled([
      db.write([insert('a')]),
      db.write([insert('b'), insert('a')]),
      db.write([insert('c'), { sql: CHORE, params: ['d', null] }]),
      db.write([insert('a'), { sql: CHORE, params: ['a', 1] }]),
      db.write([insert('a')]),
      db.write([insert('e'), { sql: CHORE, each: [] }, insert('f')], { sync: true }),
      db.write([{ sql: CHORE, each: ['g', 'h', 'g'].map((name) => [name, 1]) }]),
      db.write([]),
    ]);
    expect(outcomes.map(({ value, reason }) => reason?.code ?? value)).toEqual([
      [{ name: 'a' }],
      undefined,
      'STORE_UNAVAILABLE',
      undefined,
      undefined,
      [{ name: 'e' }, { name: 'f' }],
      'STORE_UNAVAILABLE',
      [],
    ]);
    expect(await namesIn(db)).toEqual(['a', 'e', 'f']);
  });

  test('writes apply in order, and a read sees those before it', async () => {
    const [db] = await connect();
    const step = (at) => ({ sql: 'UPDATE chores SET at = at + 1 WHERE at = ? RETURNING at', params: [at] });
    void db.write([{ sql: CHORE, params: ['count', 0] }]);
    expect(await namesIn(db)).toEqual(['count']);
    const steps = range(600).map((at) => {
      if (at % 50 === 7) void db.write([step(at), insert('count')]);
      return db.write([step(at)]);
    });
    expect((await Promise.all(steps)).flat()).toEqual(range(600).map((at) => ({ at: at + 1 })));
  });

  test('numbers come back as numbers, and a bad read spares the others', async () => {
    const [db] = await connect();
    await db.write([{ sql: `${CHORE} RETURNING name`, each: range(5000).map((at) => [`${at}`, 2 ** 40 + at]) }]);
    const reads = await Promise.allSettled([
      db.read('SELECT count(*) AS n, sum(at) AS total, max(at) > ? AS big FROM chores', [0.5]),
      db.read('SELECT nothing FROM nowhere'),
      db.read("SELECT name, ? + 1 AS next, ? AS part, '?' AS mark FROM chores WHERE name = ?", [2 ** 52, 0.1, '7']),
    ]);
    expect(reads.map(({ value, reason }) => reason?.code ?? value)).toEqual([
      [{ n: 5000, total: 5000 * 2 ** 40 + (4999 * 5000) / 2, big: 1 }],
      'STORE_UNAVAILABLE',
      [{ name: '7', next: 2 ** 52 + 1, part: 0.1, mark: '?' }],
    ]);
    const varied = await Promise.all(range(600).map((at) => db.read(`SELECT ${at} AS at`)));
    expect(varied.flat()).toEqual(range(600).map((at) => ({ at })));
  });

  test('text is ordered by its bytes, and any text can be stored', async () => {
    const [db] = await connect();
    const controls = ['', '\0', '\0\x02', '\x01', '\x01\x01', '\x01\x02'];
    const names = [...controls, "'$1?", 'B', '\\u0000', '_', 'a', 'a\0', 'a\0b', 'a-c', 'ab', 'é', '\uffff', '😀'];
    await db.write(names.toReversed().map(insert));
    expect(await namesIn(db)).toEqual(names);
    expect(await db.write([insert('x\ud800')])).toEqual([{ name: 'x\ufffd' }]);
    await db.write([{ sql: CHORE, each: [['y\0z', 1]] }]);
    expect(await db.read('SELECT name FROM chores WHERE name IN (?, ?)', ['y\0z', 'y'])).toEqual([{ name: 'y\0z' }]);
  });

  test('connections that start together migrate once, and refuse a newer database', async () => {
    const open = await makeStore();
    const [db] = await Promise.all(range(6).map(() => open()));
    expect(await db.read('SELECT version FROM migrations')).toHaveLength(MIGRATIONS.length);
    await db.write([{ sql: 'INSERT INTO migrations (version) VALUES (999)' }]);
    await expect(open()).rejects.toThrow('Upgrade Skillyard');
  });

  test('an unfinished file that a sweep has picked cannot come back to life', async () => {
    const [db] = await connect(1);
    const table = new FileTable(db);
    const reserve = () => table.reserve('slow', 'a', 10, { caller_bytes: 50, total_bytes: 1000 });
    await table.begin({ id: 'slow', owner: 'a', name: 'f', type: 't' });
    await db.write([{ sql: 'UPDATE files SET expires_at = ?', params: [Date.now() - 1] }]);
    expect(await table.expired(10)).toEqual(['slow']);
    expect(await reserve()).toBe('expired');
    expect(await table.finish('slow', 10, 10, 2 ** 52)).toBeUndefined();
    await table.delete(['slow']);
    expect(await reserve()).toBe('expired');
  });

  test('writers at once keep to quotas', async () => {
    const dbs = await connect(4);
    const tables = range(40).map((at) => new FileTable(dbs[at % 4]));
    await Promise.all(tables.map((table, at) => table.begin({ id: `${at}`, owner: 'a', name: 'f', type: 't' })));
    const quotas = { caller_bytes: 50, total_bytes: 1000 };
    const refusals = await Promise.all(tables.map((table, at) => table.reserve(`${at}`, 'a', 10, quotas)));
    expect(refusals.filter((quota) => !quota)).toHaveLength(5);

    const both = ['A', 'B'].map((name) => ({ owner: '', skill: '', name, limit: 25 }));
    const spent = await Promise.all(range(60).map((at) => countUse(dbs[at % 4], at % 2 ? both : both.toReversed())));
    expect(spent.filter((allowance) => !allowance)).toHaveLength(25);
  });
}
