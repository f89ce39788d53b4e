import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import pg from 'pg';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { openPostgres } from '../../src/store/open-database.js';
import { databaseSuite, insert, namesIn } from '../store/database-suite.js';
import { until } from '../support/until.js';
import { freshDatabase, PASSWORD, query, startPostgres } from './support/postgres.js';

async function open(url, logs = []) {
  const db = await openPostgres(url, ({ message }) => logs.push(message));
  onTestFinished(() => db.close());
  return db;
}

const failureOf = (request) =>
  request.then(
    () => expect.unreachable(),
    (error) => error,
  );

/**
 * The network between a node and Postgres. While `down` it refuses, and while `silent` it passes nothing on.
 * `onCommit` is called once, with both sockets and the bytes, in place of passing on the COMMIT of a value `marked-…`.
 */
async function startNetwork(url) {
  const network = { down: false, silent: false, onCommit: undefined };
  const server = createServer({ noDelay: true }, (node) => {
    if (network.down) return node.destroy();
    const postgres = connect({ port: Number(new URL(url).port), host: '127.0.0.1', noDelay: true });
    for (const socket of [node, postgres]) socket.on('error', () => {}).unref();
    postgres.on('data', (bytes) => node.write(bytes)).on('close', () => node.destroy());
    node.on('end', () => postgres.end());
    let marked = false;
    node.on('data', (bytes) => {
      const { onCommit } = network;
      if (onCommit && marked) {
        network.onCommit = undefined;
        return onCommit({ node, postgres, bytes });
      }
      marked = bytes.includes('marked-');
      if (!network.silent) postgres.write(bytes);
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  network.url = Object.assign(new URL(url), { port: server.address().port }).href;
  return network;
}

describe('in a database that sorts text as English', () => {
  databaseSuite(async () => {
    const url = await freshDatabase("TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'");
    return () => open(url);
  });
});

test('requests fail while Postgres is down, and succeed once it is back with all that was written', async () => {
  const server = await startPostgres({ synchronous_commit: 'off', wal_writer_delay: '10s' });
  const db = await open(server.url);
  await db.write([insert('a')]);
  await server.stop();
  for (const error of await Promise.all([namesIn(db), db.write([insert('b')])].map(failureOf))) {
    expect(error).toMatchObject({ code: 'STORE_UNAVAILABLE', retryable: true });
    expect(error.message).toMatch(/^Postgres cannot be used .*ECONNREFUSED/);
  }
  await server.start();
  await db.write([insert('c')]);
  expect(await namesIn(db)).toEqual(['a', 'c']);
});

test('writes that deadlock both succeed', async () => {
  const url = await freshDatabase();
  const dbs = [await open(url), await open(url)];
  const sql = 'INSERT INTO leases VALUES (?, 1) ON CONFLICT (owner) DO UPDATE SET expires_at = leases.expires_at + 1';
  const both = (one, other) => [{ sql, params: [one] }, { sql: 'SELECT pg_sleep(0.2)' }, { sql, params: [other] }];
  await Promise.all([dbs[0].write(both('a', 'b')), dbs[1].write(both('b', 'a'))]);
  expect(await dbs[0].read('SELECT expires_at FROM leases')).toEqual([{ expires_at: 2 }, { expires_at: 2 }]);
});

test('no error shows the password', async () => {
  const url = await freshDatabase();
  const messages = [];
  for (const password of ['wrong-hunter2', 'hun/ter2', '1#hunter2', '1?hunter2'])
    messages.push((await failureOf(open(url.replace(PASSWORD, password)))).message);
  expect(messages.join()).not.toMatch(/ter2/);
  expect(messages[0]).toContain('password authentication failed');
  for (const message of messages.slice(1)) expect(message).toContain('%2F');
  const latin = await freshDatabase("TEMPLATE template0 ENCODING 'LATIN1'");
  expect((await failureOf(open(latin))).message).toContain('must be UTF8');
});

test('a commit whose answer is lost is reported as what it was', async () => {
  const url = await freshDatabase();
  const network = await startNetwork(url);
  const logs = [];
  const db = await open(network.url, logs);
  const loseAnswer = ({ node, postgres, bytes }) => {
    node.destroy();
    postgres.end(bytes);
  };
  const loseCommit = ({ node, postgres }) => {
    node.destroy();
    postgres.end();
  };
  for (const [name, lose] of Object.entries({ 'marked-a': loseAnswer, 'marked-b': loseCommit })) {
    network.onCommit = lose;
    expect(await db.write([insert(name)])).toEqual([{ name }]);
    expect(network.onCommit).toBeUndefined();
  }

  const outcomes = [];
  for (const [name, lose] of Object.entries({ 'marked-c': loseAnswer, 'marked-d': loseCommit })) {
    network.onCommit = (sockets) => {
      network.down = true;
      lose(sockets);
    };
    const inDoubt = db.write([insert(name)]).catch(({ code }) => code);
    await until(() => logs.splice(0).some((message) => message.includes('during a commit')));
    expect((await failureOf(db.write([insert('refused')]))).code).toBe('STORE_UNAVAILABLE');
    network.down = false;
    outcomes.push(await inDoubt);
  }
  expect(outcomes).toEqual([[{ name: 'marked-c' }], 'STORE_UNAVAILABLE']);
  expect(await namesIn(db)).toEqual(['marked-a', 'marked-b', 'marked-c']);
});

test('nothing waits for ever: not on a silent server, a lock, a slow query, or a node that froze in a write', async () => {
  const silent = async () => {
    const network = await startNetwork(await freshDatabase());
    const db = await open(network.url);
    network.silent = true;
    const errors = await Promise.all([namesIn(db), db.write([insert('a')]), open(network.url)].map(failureOf));
    for (const { message } of errors) expect(message).toContain('no answer');
    network.silent = false;
    await db.write([insert('b')]);
    expect(await namesIn(db)).toEqual(['b']);
  };
  const locked = async () => {
    const url = await freshDatabase();
    const db = await open(url);
    const other = new pg.Client(url);
    await other.connect();
    await other.query('BEGIN; LOCK chores IN EXCLUSIVE MODE');
    const writes = Promise.all(['a', 'b', 'c'].map((name) => failureOf(db.write([insert(name)]))));
    expect(await namesIn(db)).toEqual([]);
    for (const { message } of await writes) expect(message).toContain('stayed locked');
    await other.end();
    expect(await db.write([insert('a')])).toHaveLength(1);
  };
  const frozen = async () => {
    const url = await freshDatabase();
    const network = await startNetwork(url);
    const [stalled, other] = [await open(network.url), await open(url)];
    const holding = new Promise((resolve) => (network.onCommit = resolve));
    const late = stalled.write([insert('marked-a')]);
    await holding;
    expect(await other.write([insert('b')])).toHaveLength(1);
    expect(await late).toHaveLength(1);
  };
  const slow = async () => {
    const db = await open(await freshDatabase());
    const [error, names] = await Promise.all([failureOf(db.read('SELECT pg_sleep(60)')), namesIn(db)]);
    expect([error.message, names]).toEqual([expect.stringContaining('statement timeout'), []]);
  };
  await Promise.all([silent(), locked(), frozen(), slow()]);
});

test('a node follows a migration by a newer one, and warns once of its own clock', async () => {
  const url = await freshDatabase();
  const logs = [];
  const db = await open(url, logs);
  await db.write([insert('a')]);
  await db.read('SELECT * FROM chores');
  await query(url, 'ALTER TABLE chores ADD COLUMN more TEXT');
  expect(await db.read('SELECT * FROM chores')).toMatchObject([{ more: null }]);
  expect(logs).toEqual([]);

  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 600_000 });
  onTestFinished(() => vi.useRealTimers());
  for (const name of ['b', 'c']) await db.write([insert(name)]);
  expect(logs).toEqual([expect.stringMatching(/clock is \d+ s ahead of the database's/)]);
});
