import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { startServer } from '../../support/cli.js';
import { startMock } from '../../support/mock-server.js';
import { makeProject, skill } from '../../support/project.js';
import { seededRandom } from '../../support/random.js';
import { until } from '../../support/until.js';
import { expireLeases } from '../workflow/projects.js';
import { scriptSkill } from './project.js';

const SEED = process.env.SCRIPT_SEED ?? 'scripts';
const KILLS = 5;
const WRITES = 20;

/** What it writes depends on the clock, on chance, and on the order in which parallel calls end. */
const JOIN = `const [orders, customers] = await Promise.all([skills.orders(), skills.customers()]);
const names = new Map(customers.map(({ id, name }) => [id, name]));
const late = orders.filter(({ late }) => late);
const written = [];
await Promise.all([0, 1, 2].map(async () => {
  for (let order; (order = late.shift()); ) {
    const row = { order: order.id, name: names.get(order.customer), after: written.length, at: Date.now(), lot: Math.random() };
    await skills.save(row);
    written.push(row);
  }
}));
return written;`;

async function startTable() {
  const table = { rows: [], onRequest: () => 'write' };
  const mock = await startMock(async (request, response) => {
    const { row, callId } = await json(request).catch(() => ({}));
    if (!row || table.onRequest() === 'lose') return;
    table.rows.push({ row, callId });
    response.end();
  });
  const rows = (each) => `module.exports = async () => Array.from({ length: 5000 }, (_, id) => (${each}));`;
  const dir = makeProject(
    scriptSkill('run'),
    skill('orders', rows('{ id, customer: (id * 7) % 5000, late: id % 250 === 0 }'), { side_effect: false }),
    skill('customers', rows("{ id, name: 'No. ' + id }"), { side_effect: false }),
    skill(
      'save',
      `module.exports = async (row, { callId }) => void (await fetch('${mock.url}', { method: 'POST', body: JSON.stringify({ row, callId }) }));`,
      { side_effect: true, network_policy: { allowed_hosts: [mock.host] }, limits: { calls_per_process: 8 } },
    ),
  );
  return Object.assign(table, mock, { dir });
}

test('a script that is killed at random points and repeated writes each row once', { timeout: 180_000 }, async () => {
  const random = seededRandom(SEED);
  const table = await startTable();
  let result;

  /** The client repeats its call. A person looks each write in doubt up in the table, and says what is there. */
  async function repeat(server) {
    for (;;) {
      const key = { 'idempotency-key': 'join' };
      const { body } = await server.request('POST', '/v1/skills/run/call', { input: { code: JOIN } }, key);
      if (body.ok || !(body.error.details.waiting || body.error.retryable)) return body;
      const unknown = await server.request('GET', '/v1/calls?skill=save&code=OUTCOME_UNKNOWN');
      for (const { call_id } of unknown.body.items.filter(({ replayed }) => !replayed)) {
        const found = table.rows.some(({ callId }) => callId === call_id);
        const outcome = found ? { outcome: 'succeeded', output: null } : { outcome: 'failed' };
        await server.request('POST', `/v1/calls/${call_id}/settle`, outcome);
      }
      await sleep(100);
    }
  }

  let kills = 0;
  for (; ; kills++) {
    const server = await startServer(table.dir);
    const kill = () => server.child.kill('SIGKILL');
    let left = kills < KILLS ? 1 + Math.floor(random() * 2) : Infinity;
    const delayMs = Math.floor(random() * 3);
    table.onRequest = () => {
      if (--left !== 0) return 'write';
      // In turn: before the row is written, before the answer arrives, and at some point after that.
      if (kills % 3 === 2) setTimeout(kill, delayMs);
      else kill();
      return kills % 3 === 0 ? 'lose' : 'write';
    };
    result = await repeat(server).catch(() => undefined);
    if (result) break;
    await server.exited;
    await until(() => new Promise((resolve) => table.server.getConnections((_, count) => resolve(count === 0))));
    expireLeases(table.dir);
  }

  const byOrder = (rows) => rows.toSorted((a, b) => a.order - b.order);
  expect(result).toMatchObject({ ok: true });
  expect(kills).toBeGreaterThan(2);
  expect(table.rows).toHaveLength(WRITES);
  expect(byOrder(table.rows.map(({ row }) => row))).toEqual(byOrder(result.output.result));
});
