import { randomBytes } from 'node:crypto';
import { Queue } from 'bullmq';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { ADMIN_TOKEN, runCli, spawnCli, startServer } from '../../support/cli.js';
import { makeProject } from '../../support/project.js';
import { freshDatabase, query } from './postgres.js';
import { startRedis } from './redis.js';

export const KEY = randomBytes(32).toString('base64');

/**
 * An empty database and a Redis, with no node yet. All of it ends with the test.
 *
 * Every node gets a folder of its own, which holds `skillyard.yaml` and a copy of `files`. `settings` go into that file,
 * with `settings.cluster` beside the two URLs. A node's own `files`, `settings` and `env` replace or add to these.
 */
export async function startCluster({ files = {}, settings = {}, databaseUrl } = {}) {
  const [database_url, redis] = await Promise.all([databaseUrl ?? freshDatabase(), startRedis()]);
  onTestFinished(() => redis.stop());
  const envOf = (node) => ({ SKILLYARD_KEY: KEY, SKILLYARD_ADMIN_TOKEN: ADMIN_TOKEN, ...node.env });

  function folder(node = {}) {
    const cluster = { database_url, redis_url: redis.url, ...settings.cluster, ...node.settings?.cluster };
    const yaml = stringify({ ...settings, ...node.settings, cluster });
    return node.dir ?? makeProject(node.files ?? files, { 'skillyard.yaml': yaml });
  }

  /** Does something with the BullMQ queue of a pool. */
  async function withQueue(pool, work) {
    const prefix = `${settings.cluster?.name ?? 'skillyard'}:pool`;
    const queue = new Queue(pool, { prefix, connection: { host: '127.0.0.1', port: redis.port } });
    try {
      return await work(queue);
    } finally {
      await queue.close();
    }
  }

  return {
    withQueue,
    queued: (pool) => withQueue(pool, (queue) => queue.count()),
    redis,
    databaseUrl: database_url,
    folder,
    query: (sql, params) => query(database_url, sql, params),

    /** Starts `serve`. `call(id, input, { key, ...moreOfTheBody })` gives the body of the answer. */
    async serve(node = {}) {
      const dir = folder(node);
      const server = await startServer(dir, node.args, { env: envOf(node) });
      const call = async (id, input = {}, { key, ...more } = {}) => {
        const headers = key === undefined ? {} : { 'idempotency-key': key };
        return (await server.request('POST', `/v1/skills/${id}/call`, { input, ...more }, headers)).body;
      };
      return { ...server, ...stoppers(server), dir, call };
    },

    /** Starts `worker`, with its health and metrics at `url`. */
    async worker(node = {}) {
      const dir = folder(node);
      const cli = spawnCli(dir, ['worker', '--port', '0', ...(node.args ?? [])], { env: envOf(node) });
      const url = await new Promise((resolve, reject) => {
        cli.child.stdout.on('data', () => {
          const match = /listening on (http:\/\/[^\s"]+)/.exec(cli.output.stdout);
          if (match) resolve(match[1]);
        });
        void cli.exited.then(() => reject(new Error(`worker ended: ${cli.output.stderr}`)));
      });
      return { ...cli, ...stoppers(cli), dir, url };
    },

    /** Runs one command of the CLI, in a new folder unless `dir` names one. */
    run: (args, node = {}) => runCli(folder(node), args, { env: envOf(node), stdin: node.stdin }),
  };
}

/** Both give the exit status. */
function stoppers({ child, exited }) {
  const end = (signal) => () => {
    child.kill(signal);
    return exited;
  };
  return { stop: end('SIGTERM'), kill: end('SIGKILL') };
}
