import { hash } from 'node:crypto';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { describe, expect, inject, onTestFinished, test, vi } from 'vitest';
import { copyFiles } from '../../src/extensions/cluster/files/copy-in.js';
import { S3Store } from '../../src/extensions/cluster/files/s3-store.js';
import { DiskStore } from '../../src/files/disk-store.js';
import { openDatabase } from '../../src/store/open-database.js';
import { ADMIN_TOKEN } from '../support/cli.js';
import { makeProject, skill } from '../support/project.js';
import { OPERATOR, openProject } from '../support/runtime.js';
import { connectTo, MODERN } from '../transports/mcp/fixtures.js';
import { KEY, startCluster } from './support/cluster.js';
import { bucketOf } from './support/s3.js';

const MIB = 1024 * 1024;
/** Its period is prime, so a part that is lost, doubled or out of order changes the digest. */
const bytesOf = (size) => Buffer.alloc(size, Buffer.from(Array.from({ length: 251 }, (_, at) => at)));
const sha = (bytes) => hash('sha256', bytes);

vi.stubEnv('SKILLYARD_KEY', KEY);

const s3 = bucketOf(inject('bucket'));

async function put(store, id, bytes, step = 700_001) {
  const writer = await store.create(id);
  const reused = Buffer.alloc(step);
  for (let at = 0; at < bytes.length; at += step) await writer.write(reused.subarray(0, bytes.copy(reused, 0, at)));
  await writer.finish();
}

const get = async (store, id) => buffer((await store.open(id)).stream());

describe.each([
  ['disk', () => new DiskStore(makeProject())],
  ['S3', () => new S3Store({ ...s3.files, prefix: '/suite/' })],
])('the %s store', (_, open) => {
  test.each([0, 1, 5 * MIB, 10 * MIB + 1])('gives back %d bytes, by stream and by buffer', async (size) => {
    const [store, bytes, id] = [open(), bytesOf(size), `size${size}`];
    await put(store, id, bytes);
    expect(sha(await get(store, id))).toBe(sha(bytes));
    const reader = await store.open(id);
    const pieces = [];
    const piece = Buffer.alloc(48 * 1024);
    for (let count; (count = await reader.read(piece)) > 0; ) pieces.push(Buffer.from(piece.subarray(0, count)));
    await reader.close();
    expect(sha(Buffer.concat(pieces))).toBe(sha(bytes));
  });

  test('removes whole, unfinished and missing files', async () => {
    const store = open();
    await put(store, 'whole', bytesOf(10));
    const writer = await store.create('half');
    await writer.write(bytesOf(6 * MIB));
    await writer.abandon();
    for (const id of ['whole', 'half', 'never']) {
      await store.remove(id);
      expect(await store.open(id)).toBeUndefined();
    }
  });
});

test('says what is wrong with the store, and shows no credential', async () => {
  const closed = await listen(() => {});
  await closed.stop();
  for (const [change, expected, retryable] of [
    [{ secret_access_key: 'wrong-secret' }, /403 SignatureDoesNotMatch\. Check access_key_id/, false],
    [{ access_key_id: 'WRONGKEY' }, /403 InvalidAccessKeyId/, false],
    [{ bucket: 'absent' }, /NoSuchBucket\. Create the bucket/, false],
    [{ endpoint: closed.url }, /cannot be reached \(ECONNREFUSED\)/, true],
  ]) {
    const config = Object.assign({}, s3.files, change);
    const error = await new S3Store(config).open('any').catch((thrown) => thrown);
    expect(error).toMatchObject({ code: 'STORE_UNAVAILABLE', message: expect.stringMatching(expected), retryable });
    for (const secret of [config.access_key_id, config.secret_access_key])
      expect(JSON.stringify(error)).not.toContain(secret);
  }
  expect((await fetch(`${s3.files.endpoint}/files/any`)).status).toBe(403);

  const files = { ...s3.files, endpoint: 'https://user:hidden@s3.example.com', secret_access_key: 'hidden too' };
  const settings = { cluster: { database_url: 'postgres://', redis_url: 'redis://', files } };
  const { message } = await openProject(makeProject({ 'skillyard.yaml': JSON.stringify(settings) })).catch((e) => e);
  expect(message).toMatch(/endpoint" must be a URL.*secret_access_key" must be one word/s);
  expect(message).not.toContain('hidden');
});

test('outlasts a busy store, a lost answer and a download that is cut', async () => {
  const faults = new Set(['busy', 'lost', 'cut']);
  const { url } = await listen((incoming, response) => {
    const { method, headers, url: path } = incoming;
    if (method === 'PUT' && faults.delete('busy'))
      return void incoming.resume().on('end', () => response.writeHead(503).end());
    const onward = request(s3.files.endpoint, { method, headers, path }, (answer) => {
      if (method === 'POST' && path.includes('uploadId') && faults.delete('lost'))
        return void answer.resume().on('end', () => response.destroy());
      response.writeHead(answer.statusCode, answer.headers);
      if (method !== 'GET' || !reading || !faults.delete('cut')) return void answer.pipe(response);
      answer.once('data', (chunk) => response.write(chunk, () => [response, answer].forEach((one) => one.destroy())));
    });
    incoming.pipe(onward);
  });
  let reading = false;
  const [store, bytes] = [new S3Store({ ...s3.files, endpoint: url, prefix: 'flaky' }), bytesOf(6 * MIB)];
  await put(store, 'file', bytes);
  reading = true;
  expect(sha(await get(store, 'file'))).toBe(sha(bytes));
  expect([...faults]).toEqual([]);
});

test('a file goes in at one server, through a skill on a worker, and out at another', async () => {
  const code = `const { pipeline } = require('node:stream/promises');
    module.exports = async ({ file }, { files }) => {
      const copy = files.create({ name: 'copy' });
      await pipeline(files.open(file), copy);
      return { file: copy.ref };
    };`;
  const schema = { type: 'object', properties: { file: { type: 'string', format: 'file' } } };
  const cluster = await startCluster({ settings: { cluster: { files: { ...s3.files, prefix: 'nodes' } } } });
  const first = await cluster.serve({ files: skill('copy', code, { input_schema: schema, pool: 'far' }) });
  const [second] = await Promise.all([cluster.serve(), cluster.worker({ args: ['--pool', 'far'] })]);
  const headers = { authorization: `Bearer ${ADMIN_TOKEN}` };
  const body = bytesOf(6 * MIB);
  const { ref } = await (await fetch(`${first.url}/v1/files`, { method: 'POST', headers, body })).json();
  const result = await second.call('copy', { file: ref });
  expect(result).toMatchObject({ ok: true });
  const download = await fetch(`${first.url}/v1/files/${result.output.file}`, { headers });
  expect(sha(Buffer.from(await download.arrayBuffer()))).toBe(sha(body));
  expect(await s3.objects('nodes/')).toHaveLength(2);

  const client = await connectTo(`${second.url}/mcp`, MODERN);
  const { content } = await client.callTool({ name: 'copy', arguments: { file: 'data:,inline' } });
  const [path] = /\/v1\/file-links\/\S+/.exec(content.at(-1).text);
  expect(await (await fetch(first.url + path)).text()).toBe('inline');
  expect((await fetch(second.url + path)).status).toBe(404);
});

test('clears away failed uploads at once, and expired files and those of dead nodes later', async () => {
  const cluster = await startCluster({ settings: { cluster: { files: { ...s3.files, prefix: 'sweep' } } } });
  const open = async () => (await openProject(cluster.folder(), { longLived: false })).runtime.files;
  const files = await open();
  async function* failing() {
    yield bytesOf(6 * MIB);
    throw new Error('The sender went away.');
  }
  await expect(files.store(OPERATOR, {}, failing())).rejects.toThrow('went away');
  expect(await s3.uploads('sweep/')).toEqual([]);

  await files.store(OPERATOR, {}, bytesOf(10));
  await (await files.create(OPERATOR, {})).write(bytesOf(6 * MIB));
  expect([await s3.objects('sweep/'), await s3.uploads('sweep/')]).toEqual([
    [expect.any(String)],
    [expect.any(String)],
  ]);
  await cluster.query('UPDATE files SET expires_at = 0');
  const { ref } = await (await open()).store(OPERATOR, {}, bytesOf(10));
  expect([await s3.objects('sweep/'), await s3.uploads('sweep/')]).toEqual([[`sweep/${ref.split(':')[1]}`], []]);
});

test('without cluster.files, a cluster refuses files and names the fix', async () => {
  const cluster = await startCluster();
  const { files } = (await openProject(cluster.folder(), { longLived: false })).runtime;
  const refusal = { code: 'STORE_UNAVAILABLE', retryable: false, message: expect.stringContaining('cluster.files') };
  await expect(files.store(OPERATOR, {}, bytesOf(1))).rejects.toMatchObject(refusal);
  await expect(files.read(OPERATOR, `skillyard-file:${'0'.repeat(32)}`)).rejects.toMatchObject(refusal);
  expect(await cluster.query('SELECT id FROM files')).toEqual([]);
});

test("copies a single machine's files to the bucket", async () => {
  const { runtime, dir } = await openProject(makeProject(), { longLived: false });
  const { ref } = await runtime.files.store(OPERATOR, {}, bytesOf(2 * MIB));
  const db = await openDatabase(join(dir, '.skillyard'));
  onTestFinished(() => db.close());
  const config = { ...s3.files, prefix: 'moved' };
  expect(await copyFiles(db, join(dir, '.skillyard'), config)).toBe(1);
  expect(sha(await get(new S3Store(config), ref.split(':')[1]))).toBe(sha(bytesOf(2 * MIB)));
});

async function listen(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const stop = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  onTestFinished(stop);
  return { url: `http://127.0.0.1:${server.address().port}`, stop };
}
