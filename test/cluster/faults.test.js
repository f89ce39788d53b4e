import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { startLedger } from '../support/ledger.js';
import { until } from '../support/until.js';
import { startCluster } from './support/cluster.js';

const CALLS = Number(process.env.FAULT_CALLS ?? 400);
const CALLERS = 32;
const SLOTS = 4;
const PATIENCE_MS = 180_000 + CALLS * 100;
const LONG = CALLS >= 2000;

test(
  `${CALLS} keyed calls outlive workers, a server and the data of Redis`,
  async () => {
    const ledger = await startLedger();
    const settings = { cluster: { quick_ms: 0, run_without_workers: false } };
    const cluster = await startCluster({ files: ledger.skill('pay'), settings });
    const startWorker = () => cluster.worker({ args: ['--slots', `${SLOTS}`] });
    const servers = await Promise.all([cluster.serve(), cluster.serve()]);
    const workers = await Promise.all([startWorker(), startWorker(), startWorker()]);

    const starting = [];
    const replace = async (nodes, index, start) => {
      await nodes[index].kill();
      starting.push(start().then((node) => (nodes[index] = node)));
    };
    const killWorker = (index) => () => replace(workers, index, startWorker);
    const killServer = (index) => () => replace(servers, index, () => cluster.serve());
    const emptyRedis = () => cluster.redis.restart();
    const faults = [killWorker(0), emptyRedis, killServer(0), killWorker(1)];
    if (LONG) faults.push(killWorker(2), emptyRedis, killWorker(0), killServer(1), killWorker(1), emptyRedis);

    let sent = 0;
    const answers = [];
    /** As a careful client does: the same key again, at either server, until the answer is final. */
    const settle = async (ref) => {
      for (let turn = ref; ; turn++) {
        const options = { key: `key-${ref}`, async: ref % 4 >= 2 };
        const answer = await servers[turn % 2].call('pay', { ref }, options).catch(() => undefined);
        if (answer && !answer.error?.retryable) return answer;
        await sleep(50);
      }
    };
    const caller = async () => {
      while (sent < CALLS) {
        const ref = sent++;
        answers[ref] = await settle(ref);
      }
    };
    const strike = async () => {
      for (const [index, fault] of faults.entries()) {
        await until(() => ledger.entries.length >= (CALLS * (index + 1)) / (faults.length + 2), PATIENCE_MS);
        if (LONG) await Promise.all(starting);
        await fault();
      }
    };
    await Promise.all([strike(), ...Array.from({ length: CALLERS }, caller)]);
    await Promise.all(starting);
    const open = "SELECT id FROM calls WHERE status <> 'done' LIMIT 1";
    await until(() => sleep(200).then(async () => (await cluster.query(open)).length === 0), PATIENCE_MS);

    const kept = await cluster.query('SELECT id, idempotency_key, result FROM calls WHERE idempotency_key IS NOT NULL');
    const rows = new Map(kept.map((row) => [row.idempotency_key, row]));
    const entries = Array.from(answers, () => []);
    for (const [index, { ref }] of ledger.entries.entries()) entries[ref].push(index + 1);
    let unknown = 0;
    for (const [ref, answer] of answers.entries()) {
      const row = rows.get(`key-${ref}`);
      const about = JSON.stringify({ ref, answer, row, entries: entries[ref] });
      expect(row?.id, about).toBe(answer.call_id);
      expect(entries[ref].length, about).toBeLessThanOrEqual(1);
      const result = JSON.parse(row.result);
      if (result.ok) expect(entries[ref], about).toEqual([result.output.entry]);
      else expect(result.error.code, about).toBe('OUTCOME_UNKNOWN');
      if (answer.output) expect(answer.output, about).toEqual(result.output);
      if (!result.ok) unknown++;
    }
    // Only a call that was in its skill's code when its worker was killed may be left in doubt.
    expect(unknown).toBeLessThanOrEqual(SLOTS * (LONG ? 5 : 2));
    console.info(
      `${CALLS} calls, ${faults.length} faults: ${ledger.entries.length} effects, ${unknown} of unknown outcome`,
    );
  },
  PATIENCE_MS,
);
