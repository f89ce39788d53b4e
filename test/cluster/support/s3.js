import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Bucket, ignoring, textsOf } from '../../../src/extensions/cluster/files/bucket.js';
import { freePorts } from './free-ports.js';

const CREDENTIALS = { accessKey: 'ACCESSKEYOFTHETESTS', secretKey: 'secret/key+of-the-test-store' };
const PARTS = ['s3', 'master', 'volume', 'filer'];
const START_MS = 90_000;

/**
 * SeaweedFS on loopback, with one bucket, refusing all that is not signed. `files` goes under `cluster.files`.
 * The caller ends it with `stop`. For its first 15 s, SeaweedFS makes writes wait, so tests share one.
 */
export async function startS3() {
  const dir = mkdtempSync(join(tmpdir(), 'skillyard-s3-'));
  const identities = [{ name: 'tests', credentials: [CREDENTIALS], actions: ['Admin', 'Read', 'Write', 'List'] }];
  writeFileSync(join(dir, 's3.json'), JSON.stringify({ identities }));
  const names = PARTS.flatMap((part) => [`${part}.port`, `${part}.port.grpc`]);
  const ports = await freePorts(names.length);
  const options = {
    ...Object.fromEntries(names.map((name, at) => [name, ports[at]])),
    dir,
    ip: '127.0.0.1',
    'ip.bind': '127.0.0.1',
    'master.telemetry': false,
    'master.peers': 'none',
    'master.volumeSizeLimitMB': 1024,
    'volume.max': 30,
    'volume.minFreeSpace': '10MiB',
    'filer.localSocket': join(dir, 'filer.sock'),
    s3: true,
    's3.config': join(dir, 's3.json'),
    's3.localSocket': join(dir, 's3.sock'),
    's3.port.iceberg': 0,
  };
  const args = ['server', ...Object.entries(options).map(([name, value]) => `-${name}=${value}`)];
  const env = { PATH: process.env.PATH, HOME: dir, TMPDIR: dir };
  const child = spawn('weed', args, { cwd: dir, env, stdio: ['ignore', 'ignore', 'pipe'] });
  await once(child, 'spawn').catch((cause) => {
    throw new Error('The cluster tests need weed (SeaweedFS) on PATH.', { cause });
  });
  let output = '';
  child.stderr.on('data', (text) => (output = `${output}${text}`.slice(-4000)));
  const kill = () => child.kill('SIGKILL');
  process.once('exit', kill);
  async function stop() {
    process.off('exit', kill);
    if (kill()) await once(child, 'exit');
    rmSync(dir, { recursive: true, force: true });
    // No option moves these sockets.
    for (const part of PARTS)
      rmSync(`/tmp/seaweedfs-${part}-grpc-${options[`${part}.port.grpc`]}.sock`, { force: true });
  }

  const files = {
    bucket: 'files',
    endpoint: `http://127.0.0.1:${ports[0]}`,
    region: 'us-east-1',
    access_key_id: CREDENTIALS.accessKey,
    secret_access_key: CREDENTIALS.secretKey,
  };
  const bucket = new Bucket(files);
  const prepare = async () => {
    await bucket
      .ask({ method: 'PUT' })
      .catch(ignoring('BucketAlreadyOwnedByYou'))
      .catch(ignoring('BucketAlreadyExists'));
    await bucket.ask({ method: 'PUT', key: 'probe', body: Buffer.from('probe') });
    await bucket.ask({ method: 'DELETE', key: 'probe' });
  };
  const deadline = Date.now() + START_MS;
  for (let failure; (failure = await prepare().catch((error) => error)); await sleep(50)) {
    if (child.exitCode === null && Date.now() < deadline) continue;
    await stop();
    throw new Error(`SeaweedFS did not start: ${failure.message}\n${output}`);
  }
  return { files, stop };
}

/** `objects` and `uploads` give the keys of what the bucket holds, whole and unfinished. */
export function bucketOf(files) {
  const bucket = new Bucket(files);
  const keys = async (query) => textsOf((await bucket.ask({ method: 'GET', query })).xml, 'Key');
  return {
    files,
    objects: (prefix) => keys({ 'list-type': '2', prefix }),
    uploads: (prefix) => keys({ uploads: '', prefix }),
  };
}
