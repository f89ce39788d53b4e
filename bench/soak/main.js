import { randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { Bench } from '../harness/bench.js';
import { listeningUrl } from '../harness/http.js';
import { treeCpuMs } from '../harness/proc.js';
import { CLI } from '../harness/skillyard.js';
import { callerActivities } from './callers.js';
import { Client } from './client.js';
import { kindActivities, kindFiles } from './kinds.js';
import { Leaps } from './leaps.js';
import { activities, startLoad } from './load.js';
import { secretOf, startMock } from './mock.js';
import { Family } from './processes.js';
import { projectFiles } from './project.js';
import { sample } from './sample.js';
import { HEADER, judge, RULE, rowOf } from './verdict.js';

const PRELOADS = ['heap-probe.cjs', 'clock.cjs'].flatMap((name) => [
  '--require',
  fileURLToPath(new URL(name, import.meta.url)),
]);
const SAMPLE_MS = 5000;
const ROWS = 12;
const LEAST_MINUTES = 3;
/** What passes on the server's clock in each third. The longest that it keeps anything, whatever the settings, is 90 days. */
const DAYS_IN_THIRD = 120;
/** Files, workspaces and sessions' secrets last this many leaps of the clock. */
const LEAPS_KEPT = 4;

const { values } = parseArgs({
  options: { minutes: { type: 'string', default: '12' }, seed: { type: 'string', default: '1' } },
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
  const count = Math.round((minutes * 60_000) / SAMPLE_MS);
  const leapHours = Math.ceil((3 * DAYS_IN_THIRD * 24) / count);
  const mock = await startMock(bench);
  const options = { mockHost: mock.host, expireHours: LEAPS_KEPT * leapHours };
  const [dir, temporaryDir] = [bench.project(projectFiles(options), kindFiles(options)), bench.project()];
  const token = randomBytes(24).toString('hex');
  const server = bench.start(['--expose-gc', ...PRELOADS, CLI, 'serve', '--port', '0', '--dir', dir], {
    SKILLYARD_ADMIN_TOKEN: token,
    SOAK_LEAP_MS: String(leapHours * 3_600_000),
    TMPDIR: temporaryDir,
  });
  const { pid } = server.child;
  const url = await listeningUrl(server);
  const client = new Client(url, token);
  await client.json('POST', '/v1/secrets/KEY', { value: secretOf('project'), skill: 'sealed', host: [mock.host] });
  console.log(`${minutes} minutes, seed ${seed}. The server's clock leaps ${leapHours} hours at each sample.`);
  console.log(`${RULE}\n\n${HEADER}`);

  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  bench.defer(() => stopping.abort());
  const leaps = new Leaps();
  const all = {
    ...activities(client, dir, leaps),
    ...kindActivities(client, pid, leaps),
    ...callerActivities(client, mock, leaps),
  };
  const { tally, ended } = startLoad(all, { seed, signal: stopping.signal });
  const died = server.ended.then((error) => Promise.reject(error));
  const family = new Family(pid);
  const places = { port: Number(new URL(url).port), stateDir: join(dir, '.skillyard'), temporaryDir };
  const read = () => leaps.run(() => sample(server.child, family, places));
  const samples = await Promise.race([watch(count, read, stopping.signal), died]);
  stopping.abort();
  await ended;

  const { lines, growing } = judge(samples);
  const counts = Object.entries(tally);
  console.log(`\n${lines.join('\n')}\n\n${counts.map(([name, { done }]) => `${done} ${name}`).join('; ')}.`);
  console.log(`The server and its descendants used ${(treeCpuMs(pid) / minutes / 60_000).toFixed(2)} of a core.`);
  return [
    ...growing.map((title) => `Still growing: ${title}`),
    ...counts.flatMap(([name, { done, wrong, firstError }]) => {
      if (wrong > 0) return [`${name}: ${wrong} wrong, the first: ${firstError}`];
      return done > 0 ? [] : [`${name} never ran`];
    }),
    ...(await survivorsOf(server, family)).map(({ name, pid }) => `${name} (${pid}) outlived the server`),
  ];
}

async function watch(count, read, signal) {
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

async function survivorsOf(server, family) {
  family.members();
  await server.stop();
  await delay(SAMPLE_MS);
  return family.members().filter(({ isZombie }) => !isZombie);
}
