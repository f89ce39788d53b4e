import { hash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { Lease } from '../../src/store/lease.js';
import { MIGRATIONS, migrate } from '../../src/store/migrate.js';
import { startSqlite } from '../../src/store/open-database.js';
import { AlertQueue } from '../../src/telemetry/alerts/queue.js';
import { makeProject } from '../support/project.js';

test('an alert that was queued in format 14, for a channel that never sent one, is delivered', async () => {
  const bodies = [];
  const server = createServer(async (request, response) => {
    bodies.push(await text(request));
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  const url = `http://127.0.0.1:${server.address().port}/`;
  const alert = { id: 'one', kind: 'skill_broken', skill: 'pay', message: 'It does not load.', owner: null };

  const db = startSqlite(makeProject());
  onTestFinished(() => db.close());
  await db.write([
    ...MIGRATIONS.slice(0, 14).flatMap((statements) => statements.map((sql) => ({ sql }))),
    { sql: 'INSERT INTO migrations (version) VALUES (14)' },
    {
      sql: 'INSERT INTO alert_queue VALUES (?, ?, ?)',
      params: [hash('sha256', url, 'base64url'), 'one', JSON.stringify(alert)],
    },
  ]);
  await migrate(db);

  const lease = new Lease(db, () => {});
  const queue = new AlertQueue({ db, lease, log: () => {} }, () => [{ type: 'webhook', url }]);
  queue.deliver();
  await queue.close();
  await lease.release();
  expect(bodies).toEqual([expect.stringContaining('It does not load.')]);
  expect(await db.read('SELECT id FROM alert_queue')).toEqual([]);
});
