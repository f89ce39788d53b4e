import { execFile } from 'node:child_process';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';

const PATIENCE_MS = 90_000;
/** The compiler warms up by calls and not by time, so a slower server is given longer. */
const WARM_UP_CALLS = 20_000;
/** Before each round, so that what the last contender still does in the background is not charged to the next. */
const SETTLE_MS = 100;

/** Runs each caller in a closed loop for `ms`, or until `maxCalls` are answered. Latencies are in microseconds. */
export async function load(callers, ms, maxCalls = Infinity) {
  const latencies = [];
  const start = performance.now();
  const loop = async (call) => {
    for (let sent = performance.now(); sent < start + ms && latencies.length < maxCalls; ) {
      await call();
      const answered = performance.now();
      latencies.push((answered - sent) * 1000);
      sent = answered;
    }
  };
  await within(Promise.all(callers.map(loop)), 'the replies to a load');
  const rate = (latencies.length * 1000) / (performance.now() - start);
  return { rate, median: median(latencies), p99: percentile(latencies, 0.99) };
}

/** Warms each contender's `callers` up, loads them in turns, and adds the median of each figure to the contender. */
export async function compareUnderLoad(contenders, { warmUpMs, rounds, roundMs }) {
  for (const { callers } of contenders) {
    await within(callers[0](), 'a first reply');
    await load(callers, warmUpMs, WARM_UP_CALLS);
  }
  const results = await inTurns(
    contenders.map((contender) => () => delay(SETTLE_MS).then(() => load(contender.callers, roundMs))),
    rounds,
  );
  return contenders.map((contender, index) => {
    const middle = (figure) => median(results[index].map((round) => round[figure]));
    return { ...contender, rate: middle('rate'), median: middle('median'), p99: middle('p99') };
  });
}

/** The median of what each trial returns, over rounds in turns, after one round that does not count. */
export async function compareTrials(trials, rounds) {
  await inTurns(trials, 1);
  return (await inTurns(trials, rounds)).map(median);
}

/** Milliseconds. */
export async function timed(work) {
  const start = performance.now();
  await within(work(), 'timed work');
  return performance.now() - start;
}

/** Reading extra certificates can triple the start of a bare Node, which would flatter whatever is set beside it. */
export function childEnv(more) {
  return { ...process.env, NODE_EXTRA_CA_CERTS: undefined, ...more };
}

export function runNode(args) {
  return promisify(execFile)(process.execPath, args, { timeout: PATIENCE_MS, env: childEnv() });
}

export function timeBareNode() {
  return timed(() => runNode(['--eval', '']));
}

/** Polls until `condition` holds, and says whether it did so in time. */
export async function eventually(condition, patienceMs = 20_000) {
  for (const deadline = performance.now() + patienceMs; performance.now() < deadline; await delay(5)) {
    if (await condition()) return true;
  }
  return false;
}

export async function until(condition, what) {
  if (!(await eventually(condition))) throw new Error(`Gave up waiting for ${what}.`);
}

export function within(promise, what) {
  let timer;
  const late = new Promise((_, reject) => {
    timer = setTimeout(() => reject(new Error(`Gave up waiting for ${what}.`)), PATIENCE_MS);
  });
  return Promise.race([promise, late]).finally(() => clearTimeout(timer));
}

export function median(values) {
  return percentile(values, 0.5);
}

export function percentile(values, share) {
  return Float64Array.from(values).sort()[Math.floor(values.length * share)];
}

/** Every other round runs backwards, so that a drift in the machine's speed favours nobody. */
async function inTurns(trials, rounds) {
  const results = trials.map(() => []);
  const order = [...trials.keys()];
  for (let round = 0; round < rounds; round++) {
    for (const index of order) results[index].push(await trials[index]());
    order.reverse();
  }
  return results;
}
