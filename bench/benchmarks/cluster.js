import { randomBytes } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { Queue, QueueEvents } from 'bullmq';
import { launchPostgres } from '../../test/cluster/support/postgres-server.js';
import { startRedis } from '../../test/cluster/support/redis.js';
import { listeningUrl } from '../harness/http.js';
import { compareUnderLoad } from '../harness/measure.js';
import { settings, skill } from '../harness/skills.js';
import { CLI, checkEcho, openLibrary } from '../harness/skillyard.js';

const BARE_WORKER = fileURLToPath(new URL('../peers/bullmq-worker.js', import.meta.url));
/** Few, since all nodes share this machine, whose cores must not be what limits four workers. */
const SLOTS = 2;
const SKILLS = {
  ...skill('echo'),
  ...skill('wait', { returns: 'new Promise((resolve) => setTimeout(resolve, 50, { text: input.text }))' }),
};

/** What the queue costs a call, and how calls scale with workers. Postgres syncs to disk, as it does in use. */
export default async function cluster(bench) {
  let postgres;
  let redis;
  try {
    postgres = await launchPostgres({ settings: { fsync: 'on' } });
    bench.defer(() => postgres.remove());
    redis = await startRedis();
    bench.defer(() => redis.stop());
  } catch (error) {
    if (!/cluster tests need/.test(error.message)) throw error;
    return bench.report({ what: 'skipped, postgres or redis-server is not on PATH' });
  }
  process.env.SKILLYARD_KEY ??= randomBytes(32).toString('base64');
  const config = settings({
    cluster: { database_url: postgres.url, redis_url: redis.url, quick_ms: 0, run_without_workers: false },
  });
  const start = (command, dir, ...more) => bench.start([CLI, command, '--port', '0', '--dir', dir, ...more]);
  const startWorker = () => listeningUrl(start('worker', bench.project(config), '--slots', `${SLOTS}`));

  // A server publishes the skills. The calls come from the library, since the bare job has no HTTP before it either.
  const publisher = start('serve', bench.project(SKILLS, config));
  await listeningUrl(publisher);
  await publisher.stop();
  await startWorker();
  const { yard, call } = await openLibrary(bench, bench.project(config));
  const echo = async (id) => checkEcho(await call(id, { text: 'hi' }), 'hi');
  const echoAsync = async () => {
    const { call_id } = await yard.submit('echo', { text: 'hi' });
    for (;;) {
      const { result } = await yard.calls.get(call_id);
      if (result) return checkEcho(result.output, 'hi');
    }
  };

  const plan = bench.size({ warmUpMs: 3000, rounds: 5, roundMs: 500 }, { warmUpMs: 200, rounds: 1, roundMs: 200 });
  const contenders = [await openBareQueue(bench, redis), () => echo('echo'), echoAsync];
  const [bare, direct, stored] = await compareUnderLoad(
    contenders.map((one) => ({ callers: [one] })),
    plan,
  );
  const peer = { name: 'bare BullMQ job', value: bare.median };
  bench.report({ what: 'median of a call through the queue', value: direct.median, unit: 'µs', peer, atMost: 2 });
  bench.report({ what: 'median of an async call, until its result is read', value: stored.median, unit: 'µs', peer });

  const rateWith = async (workers) => {
    const callers = Array(workers * SLOTS * 2).fill(() => echo('wait'));
    const long = bench.size({ warmUpMs: 3000, rounds: 3, roundMs: 2000 }, { warmUpMs: 1000, rounds: 1, roundMs: 500 });
    return (await compareUnderLoad([{ callers }], long))[0].rate;
  };
  const one = await rateWith(1);
  await Promise.all([startWorker(), startWorker(), startWorker()]);
  bench.report({
    what: `50 ms calls, four workers of ${SLOTS} slots`,
    value: await rateWith(4),
    unit: '/s',
    peer: { name: 'one worker', value: one },
    atLeast: 3.5,
  });
}

/** Gives a function that adds a job, and waits for a worker in another process to echo it. */
async function openBareQueue(bench, { port }) {
  const connection = { host: '127.0.0.1', port };
  const [queue, events] = [new Queue('bare', { connection }), new QueueEvents('bare', { connection })];
  bench.defer(() => Promise.all([queue.close(), events.close()]));
  bench.start([BARE_WORKER, `${port}`]);
  await events.waitUntilReady();
  return async () => checkEcho(await (await queue.add('echo', { text: 'hi' })).waitUntilFinished(events), 'hi');
}
