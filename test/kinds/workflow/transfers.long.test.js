import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { startServer } from '../../support/cli.js';
import { startMock } from '../../support/mock-server.js';
import { seededRandom } from '../../support/random.js';
import { until } from '../../support/until.js';
import { exampleProject, expireLeases, query } from './projects.js';

const SEED = process.env.TRANSFER_SEED ?? 'transfers';
const KILLS = Number(process.env.TRANSFER_KILLS ?? 3);
const TRANSFERS = 100;
const ACCOUNTS = 10;

/** A ledger that ignores idempotency keys, so that a step made twice is booked twice. */
async function startBank() {
  const bank = { entries: [], onRequest: () => 'book' };
  const mock = await startMock(async (request, response) => {
    const entry = await json(request).catch(() => undefined);
    if (!entry || bank.onRequest() === 'lose') return;
    if (entry.account === 'closed') response.writeHead(422).end('{"error":"the account is closed"}');
    else response.end(JSON.stringify({ entry: bank.entries.push(entry) }));
  });
  return Object.assign(bank, mock);
}

function balances(entries) {
  const sums = Array(ACCOUNTS).fill(0);
  for (const { account, cents } of entries) sums[Number(account)] += cents;
  return sums;
}

test('100 concurrent transfers add up, though the server is killed again and again', { timeout: 180_000 }, async () => {
  const random = seededRandom(SEED);
  const below = (limit) => Math.floor(random() * limit);
  const transfers = Array.from({ length: TRANSFERS }, (_, index) => ({
    from: String(below(ACCOUNTS)),
    to: random() < 0.2 ? 'closed' : String(below(ACCOUNTS)),
    cents: 1000 + index,
  }));
  const bank = await startBank();
  const dir = exampleProject(['ledger'], bank, ['ledger-post']);
  const results = new Map();
  const settled = { succeeded: 0, failed: 0 };

  /** Like any client, it sends each transfer again under its key until the answer is final. */
  async function send(server, index) {
    while (!results.has(index)) {
      const headers = { 'idempotency-key': `transfer-${index}` };
      const { body } = await server.request('POST', '/v1/skills/transfer/call', { input: transfers[index] }, headers);
      if (body.ok || body.error.details.undone) results.set(index, body);
      else await sleep(200);
    }
  }

  /** What a person does: look the call up in the ledger, and say what is there. */
  async function settle(server) {
    while (results.size < TRANSFERS) {
      const { body } = await server.request('GET', '/v1/calls?skill=ledger-post&code=OUTCOME_UNKNOWN');
      const unknown = body.items.filter(({ replayed }) => !replayed);
      await Promise.all(
        unknown.map(({ call_id }) => {
          const entry = bank.entries.findIndex((each) => each.call_id === call_id) + 1;
          const found = entry ? { outcome: 'succeeded', output: { entry } } : { outcome: 'failed' };
          settled[found.outcome]++;
          return server.request('POST', `/v1/calls/${call_id}/settle`, found);
        }),
      );
      await sleep(100);
    }
  }

  for (let kills = 0; results.size < TRANSFERS; kills++) {
    const server = await startServer(dir);
    const kill = () => server.child.kill('SIGKILL');
    let left = kills < KILLS ? 1 + below(Math.ceil(180 / KILLS)) : Infinity;
    const delayMs = below(10);
    bank.onRequest = () => {
      if (--left !== 0) return 'book';
      // In turn: before the ledger books, before its answer arrives, and at some point after that.
      if (kills % 3 === 2) setTimeout(kill, delayMs);
      else kill();
      return kills % 3 === 0 ? 'lose' : 'book';
    };
    const work = await Promise.allSettled([settle(server), ...transfers.map((_, index) => send(server, index))]);
    if (kills >= KILLS || results.size === TRANSFERS) {
      expect([kills, work.filter(({ status }) => status === 'rejected')]).toEqual([KILLS, []]);
      break;
    }
    await server.exited;
    // A request that the dead server had sent must reach the ledger before anyone looks there.
    await until(() => new Promise((resolve) => bank.server.getConnections((_, count) => resolve(count === 0))));
    // The last lease is left to run out by itself.
    if (kills < KILLS - 1) expireLeases(dir);
  }

  const possible = transfers.filter(({ to }) => to !== 'closed');
  const expected = possible.flatMap(({ from, to, cents }) => [
    { account: from, cents: -cents },
    { account: to, cents },
  ]);
  expect(balances(bank.entries)).toEqual(balances(expected));
  for (const [index, { to, cents }] of transfers.entries()) {
    expect(results.get(index).ok).toBe(to !== 'closed');
    // A transfer that was wholly undone frees its key, so a client that missed the answer starts it anew.
    if (to !== 'closed') expect(bank.entries.filter((entry) => Math.abs(entry.cents) === cents)).toHaveLength(2);
  }
  expect(Math.min(settled.succeeded, settled.failed)).toBeGreaterThan(0);
  expect(query(dir, "SELECT id FROM calls WHERE status <> 'done'")).toEqual([]);
});
