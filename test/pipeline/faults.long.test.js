import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { startServer } from '../support/cli.js';
import { startLedger } from '../support/ledger.js';
import { makeProject } from '../support/project.js';
import { seededRandom } from '../support/random.js';
import { until } from '../support/until.js';

// `npm run test:faults` is the long form.
const CALLS = Number(process.env.FAULT_CALLS ?? 600);
const SERVER_KILLS = Math.max(2, Math.round(CALLS / 1000));
const CLIENTS = 32;

function isChildOf(pid, parent) {
  return (
    !parent.killed &&
    existsSync(`/proc/${pid}`) &&
    readFileSync(`/proc/${pid}/status`, 'utf8').includes(`\nPPid:\t${parent.pid}\n`)
  );
}

test(`${CALLS} keyed calls take effect at most once while processes are killed`, { timeout: 900_000 }, async () => {
  const random = seededRandom(Number(process.env.FAULT_SEED ?? 1));
  // The seed chooses the calls during which something dies. Each third call is async.
  const killsSkill = new Set(Array.from({ length: CALLS / 100 }, () => Math.floor(random() * CALLS)));
  const killsServer = new Set(Array.from({ length: SERVER_KILLS }, () => Math.floor(random() * CALLS)));
  const kills = { skill: 0, server: 0 };
  let server;
  let restarting = Promise.resolve();

  const ledger = await startLedger(async ({ n, pid }) => {
    if (killsSkill.has(n) && isChildOf(pid, server.child)) {
      process.kill(pid, 'SIGKILL');
      kills.skill++;
    }
    if (killsServer.has(n)) {
      const delayMs = random() * 20;
      restarting = restarting.then(async () => {
        await sleep(delayMs);
        server.child.kill('SIGKILL');
        kills.server++;
        await server.exited;
        server = await startServer(dir);
      });
    }
  });
  const dir = makeProject(ledger.skill('pay', { limits: { max_concurrent: 8 } }));
  server = await startServer(dir);

  async function ask(method, path, body, headers) {
    for (;;) {
      const answer = await server.request(method, path, body, headers).catch(() => undefined);
      if (answer && !answer.body.error?.retryable) return answer.body;
      await sleep(50);
    }
  }

  const answers = new Map();
  const numbers = Array.from({ length: CALLS }, (_, n) => n).values();
  const send = (n, async) =>
    ask('POST', '/v1/skills/pay/call', { input: { n }, async }, { 'idempotency-key': `pay-${n}` });
  await Promise.all(
    Array.from({ length: CLIENTS }, async () => {
      for (const n of numbers) answers.set(n, await send(n, n % 3 === 0));
    }),
  );

  const results = new Map();
  for (const [n, answer] of answers) {
    const stored = await until(async () => (await ask('GET', `/v1/calls/${answer.call_id}`)).result, 120_000);
    if (n % 3 !== 0) expect(stored.output ?? stored.error.code).toEqual(answer.output ?? answer.error.code);
    results.set(n, stored);
  }
  await restarting;

  const effects = new Map(ledger.entries.map(({ n }, index) => [n, index + 1]));
  expect(effects.size).toBe(ledger.entries.length);
  const unknown = [...results].filter(([, { ok }]) => !ok);
  expect(new Set(unknown.map(([, { error }]) => error.code))).toEqual(new Set(['OUTCOME_UNKNOWN']));
  for (const [n, result] of results) if (result.ok) expect(result.output).toEqual({ entry: effects.get(n) });
  expect(unknown.length).toBeLessThanOrEqual(kills.skill + kills.server * 16);
  expect(kills.server).toBeGreaterThan(0);
  console.log(
    `${CALLS} calls, ${kills.skill} skill processes and ${kills.server} servers killed: ${effects.size} effects, none twice; ${unknown.length} of unknown outcome`,
  );
});
