import { randomBytes } from 'node:crypto';
import { once, setMaxListeners } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { Bench } from '../harness/bench.js';
import { listeningUrl } from '../harness/http.js';
import { CLI } from '../harness/skillyard.js';
import { Client } from './client.js';
import { activities, startLoad } from './load.js';
import { projectFiles, RETENTION } from './project.js';
import { cpuSeconds, sample } from './sample.js';
import { HEADER, judge, RULE, rowOf } from './verdict.js';

const PROBE = fileURLToPath(new URL('heap-probe.cjs', import.meta.url));
const SAMPLE_MS = 5000;
const ROWS = 10;
/** Pruning runs once a minute, and each third must see it twice. */
const LEAST_MINUTES = 6;
const KEPT = ['new key', 'async', 'crash, side effect'];

const { values } = parseArgs({
  options: { minutes: { type: 'string', default: '20' }, seed: { type: 'string', default: '1' } },
});
if (!(Number(values.minutes) >= LEAST_MINUTES) || process.platform !== 'linux') {
  console.error(`Usage, on Linux: npm run soak -- [--minutes N] [--seed TEXT]. N is at least ${LEAST_MINUTES}.`);
  process.exit(2);
}

const bench = new Bench({ quick: false });
try {
  const failures = await soak(Number(values.minutes), values.seed);
  console.log(
    failures.length > 0
      ? `\nFAILED\n${failures.join('\n')}`
      : '\nEvery figure levelled off, and every answer was right.',
  );
  process.exitCode = failures.length > 0 ? 1 : 0;
} finally {
  await bench.close();
}

async function soak(minutes, seed) {
  const dir = bench.project(projectFiles(await startMock()));
  const token = randomBytes(24).toString('hex');
  const server = bench.start(['--expose-gc', '--require', PROBE, CLI, 'serve', '--port', '0', '--dir', dir], {
    SKILLYARD_ADMIN_TOKEN: token,
  });
  const client = new Client(await listeningUrl(server), token);
  console.log(
    `${minutes} minutes, seed ${seed}. Retention is shortened to ${JSON.stringify(RETENTION)}.\n${RULE}\n\n${HEADER}`,
  );

  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  bench.defer(() => stopping.abort());
  const { tally, ended } = startLoad(activities(client, dir), { seed, signal: stopping.signal });
  const died = server.ended.then((error) => Promise.reject(error));
  const read = async () => ({
    ...(await sample(server.child, join(dir, '.skillyard'))),
    kept: KEPT.reduce((sum, name) => sum + tally[name].done, 0),
  });
  const samples = await Promise.race([watch(minutes, read, stopping.signal), died]);
  stopping.abort();
  await ended;

  const { lines, growing } = judge(samples);
  const counts = Object.entries(tally);
  console.log(`\n${lines.join('\n')}\n\n${counts.map(([name, { done }]) => `${done} ${name}`).join('; ')}.`);
  console.log(
    `The server and its ended children used ${(cpuSeconds(server.child.pid) / minutes / 60).toFixed(2)} of a core.`,
  );
  return [
    ...growing.map((title) => `${title} still grows`),
    ...counts.flatMap(([name, { done, wrong, firstError }]) => {
      if (wrong > 0) return [`${name}: ${wrong} wrong, the first: ${firstError}`];
      return done > 0 ? [] : [`${name} never ran`];
    }),
  ];
}

async function watch(minutes, read, signal) {
  const count = Math.round((minutes * 60_000) / SAMPLE_MS);
  const began = Date.now();
  const samples = [];
  while (samples.length < count) {
    await delay(Math.max(began + (samples.length + 1) * SAMPLE_MS - Date.now(), 0), undefined, { signal });
    samples.push(await read());
    if (samples.length % Math.floor(count / ROWS) > 0) continue;
    console.log(rowOf(((Date.now() - began) / 60_000).toFixed(1), samples.at(-1)));
  }
  return samples;
}

/** Answers each request with its body. */
async function startMock() {
  const mock = createServer((request, response) => request.pipe(response)).listen(0, '127.0.0.1');
  await once(mock, 'listening');
  bench.defer(() => mock.close().closeAllConnections());
  return `127.0.0.1:${mock.address().port}`;
}
