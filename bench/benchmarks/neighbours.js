import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { connectHttp } from '../harness/http.js';
import { percentile, within } from '../harness/measure.js';
import { skill } from '../harness/skills.js';
import { headersForRole, startServer } from '../harness/skillyard.js';

const SENDER = fileURLToPath(new URL('../harness/large-sender.js', import.meta.url));
const EVERY_MS = 10;
const SLOW_IDS = ['slow-a', 'slow-b'];
const SLOW_CALLS_EACH = 100;

export default async function neighbours(bench) {
  const slow = {
    returns: 'new Promise((resolve) => setTimeout(resolve, 2000, { text: input.text }))',
    manifest: { limits: { calls_per_process: 1 } },
  };
  const dir = bench.project(
    skill('quick'),
    skill('large', { returns: 'input', manifest: { input_schema: { type: 'object' } } }),
    ...SLOW_IDS.map((id) => skill(id, slow)),
  );
  const heavy = await headersForRole(dir, 'admin', 'heavy');
  const { url, connect } = await startServer(bench, dir, ['--max-old-space-size=1024']);
  const warm = connect();
  for (let count = 0; count < 200; count++) await warm.echo('quick');

  for (const shape of ['one string', 'many rows']) {
    const count = bench.size(20, 4);
    const order = { url: `${url}/v1/skills/large/call`, headers: heavy, shape, count };
    const { child, ended } = bench.start([SENDER, JSON.stringify(order)]);
    let printed = '';
    child.stdout.on('data', (text) => (printed += text));
    await within(once(child.stdout, 'data'), 'the sender to start');
    report(bench, `beside 15 MB inputs, ${shape}`, await callSteadily(connect, ended));
    if (child.exitCode !== 0) throw await ended;
    const served = JSON.parse(printed.split('\n')[1]).filter((status) => status === 200).length;
    bench.report({ what: `of ${count} inputs echoed, ${shape}`, value: served, unit: 'calls', atLeast: 1 });
  }

  const ids = SLOW_IDS.flatMap((id) => Array(bench.size(SLOW_CALLS_EACH, 8)).fill(id));
  const stop = saturate(url, heavy, ids);
  bench.defer(stop);
  report(bench, 'beside two saturated slow skills', await callSteadily(connect, delay(bench.size(15_000, 2000))));
}

/** Calls fall due at a fixed rate and are timed from then, so that a stall counts for every call that it delays. */
async function callSteadily(connect, until) {
  const idle = [];
  const calls = [];
  let running = true;
  let failed = 0;
  void until.then(() => (running = false));
  const call = async (due) => {
    const caller = idle.pop() ?? connect();
    await caller.echo('quick').catch(() => failed++);
    idle.push(caller);
    return performance.now() - due;
  };
  for (let due = performance.now(); running; due += EVERY_MS) {
    if (due > performance.now()) await delay(due - performance.now());
    calls.push(call(due));
  }
  const latencies = await within(Promise.all(calls), 'the quick calls');
  return { p99: percentile(latencies, 0.99), failed };
}

/** Keeps one call open for each of `ids`, until the function that it returns is called. */
function saturate(url, headers, ids) {
  let stopped = false;
  const connections = ids.map((id) => {
    const connection = connectHttp(url, headers);
    const loop = async () => {
      while (!stopped) await connection.send('POST', `/v1/skills/${id}/call`, { input: { text: id } });
    };
    loop().catch((error) => {
      if (!stopped) throw error;
    });
    return connection;
  });
  return () => {
    stopped = true;
    for (const connection of connections) connection.close();
  };
}

function report(bench, load, { p99, failed }) {
  bench.report({ what: `P99 of a quick call ${load}`, value: p99, unit: 'ms', atMost: 250 });
  bench.report({ what: `quick calls failed ${load}`, value: failed, unit: 'calls', atMost: 0 });
}
