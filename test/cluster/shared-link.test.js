import { execFile, execFileSync, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { makeProject, ROOT } from '../support/project.js';
import { until } from '../support/until.js';
import { startShared } from './shared-nodes.js';

const NO_OPENSSL = spawnSync('openssl', ['version']).error;

test('a password is sent as written in the URL, and never shown', async () => {
  const { link, server } = await startShared({ args: ['--requirepass', 'p@ss/word'] });
  const at = `127.0.0.1:${server.port}`;
  expect(await (await link(` REDIS://:p%40ss%2Fword@${at}/2\n`)).redis.client.ping()).toBe('PONG');

  const { redis, logs } = await link(`redis://:hunter2@${at}`);
  const refused = await redis.ask(redis.client.get('k')).catch((error) => error);
  expect(refused).toMatchObject({ code: 'STORE_UNAVAILABLE', message: expect.stringContaining('WRONGPASS') });
  expect(JSON.stringify([logs, refused])).not.toContain('hunter2');

  for (const url of [at, `http://:hunter2@${at}`, `redis://:hunter2/@${at}`, `redis://:hunter2@${at}/first`]) {
    const { message } = await link(url).catch((error) => error);
    expect(message).toContain('cluster.redis_url must read');
    expect(message).not.toContain('hunter2');
  }
});

test('a password that Redis repeats in its refusal is masked', async () => {
  const { link, server } = await startShared({
    args: ['--rename-command', 'HELLO', '', '--rename-command', 'AUTH', ''],
  });
  const { redis } = await link(`redis://:hunter2@127.0.0.1:${server.port}`);
  expect(redis.unavailable().message).toContain("'***'");
});

test('a policy that could evict jobs is warned of', async () => {
  const { link } = await startShared();
  const safe = await link();
  await safe.redis.client.config('SET', 'maxmemory-policy', 'allkeys-lru');
  const { logs } = await link();
  expect(await until(() => logs[0]?.message)).toMatch(/allkeys-lru.*noeviction/);
  expect(safe.logs).toEqual([]);
});

test('a stall of this process is not taken for a silent Redis', async () => {
  const { redis, logs } = await (await startShared()).link();
  await setImmediate();
  const answer = redis.ask(redis.client.ping());
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2100);
  expect([await answer, logs]).toEqual(['PONG', []]);
});

test.skipIf(NO_OPENSSL)('rediss:// speaks TLS, and only to a certificate that it trusts', async () => {
  const dir = makeProject();
  const [key, cert] = [join(dir, 'key.pem'), join(dir, 'cert.pem')];
  const subject = ['-subj', '/CN=test', '-addext', 'subjectAltName=IP:127.0.0.1'];
  const request = 'req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256'.split(' ');
  execFileSync('openssl', [...request, ...subject, '-keyout', key, '-out', cert], { stdio: 'ignore' });
  const tls = ['--tls-cert-file', cert, '--tls-key-file', key, '--tls-auth-clients', 'no'];
  const { link, server } = await startShared({ args: tls });
  const { client } = (await link()).redis;
  await client.config('SET', 'port', '0');
  await client.config('SET', 'tls-port', server.port);
  const url = `rediss://127.0.0.1:${server.port}`;
  expect((await link(url)).redis.unavailable().message).toMatch(/self.signed certificate/);

  // Node reads its extra certificates when it starts.
  const script = `const { RedisLink } = await import('./dist/extensions/cluster/redis-link.js');
    const redis = new RedisLink({ name: 'test', redis_url: '${url}' }, () => {});
    await redis.open();
    console.log(await redis.client.ping().finally(() => redis.close()));`;
  const options = { cwd: ROOT, env: { NODE_EXTRA_CA_CERTS: cert } };
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script], options);
  expect(stdout).toBe('PONG\n');
});
