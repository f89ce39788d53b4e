import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer, text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { findFilePlaces } from '../../src/files/file-places.js';
import { Shape } from '../../src/schema/shape.js';
import { SCRIPTED } from '../kinds/harness.js';
import { ADMIN_TOKEN, runCli, startServer } from '../support/cli.js';
import { makeProject, skill } from '../support/project.js';
import { OPERATOR, openProject, startProject } from '../support/runtime.js';
import { until } from '../support/until.js';

const FILE = { type: 'string', format: 'file' };
const OTHER = { id: 'other', roles: ['admin'], door: 'http' };
const BYTES = createHash('shake256', { outputLength: 700_001 }).update('seed').digest();
const COPY = skill(
  'copy',
  `module.exports = async ({ file, note }, { files }) => {
    const copy = files.create(await files.describe(file));
    await require('node:stream/promises').pipeline(files.open(file), copy);
    return { file: copy.ref, note };
  };`,
  { input_schema: { type: 'object', properties: { file: FILE, note: { type: 'string' } } } },
);
const onDisk = (dir) => readdirSync(join(dir, '.skillyard/files'));

test("a skill reads and writes only its caller's files, and a failed attempt leaves none", async () => {
  const { runtime, call, dir } = await startProject(
    COPY,
    skill('script', SCRIPTED, { circuit_breaker: { min_calls: 99 } }),
  );
  const { files } = runtime;
  const { ref } = await files.store(OPERATOR, { name: '../x/a\u202e.bin', type: 'image/png' }, BYTES);
  const { output } = await call('copy', { file: ref });
  expect(await files.describe(OPERATOR, output.file)).toMatchObject({
    name: 'a.bin',
    type: 'image/png',
    size: BYTES.length,
  });
  expect((await buffer(await files.read(OPERATOR, output.file))).equals(BYTES)).toBe(true);

  const path = join(dir, 'skills/copy/skill.yaml');
  for (const [file, caller] of [
    [path, OPERATOR],
    [`@${path}`, OPERATOR],
    [ref, OTHER],
  ]) {
    expect(await call('copy', { file }, { caller })).toMatchObject({ attempts: 0, error: { code: 'INVALID_INPUT' } });
    const code = `for await (const chunk of context.files.open(${JSON.stringify(file)})) return 'read'`;
    expect((await call('script', { code }, { caller })).error.message).toMatch(/no file|not a file reference/);
  }

  const run = (code) => call('script', { code: `const file = context.files.create(); ${code}` });
  expect((await run("await new Promise((done) => file.end('x', done)); throw new Error()")).ok).toBe(false);
  expect((await run("await new Promise((done) => file.end('x', done)); process.exit(1)")).ok).toBe(false);
  expect((await run("file.write('x'); return file.ref")).error.message).toContain('not ended');
  expect((await run("file.write('x'); return 1")).ok).toBe(true);
  await until(() => onDisk(dir).length === 2);
  const unawaited = await run("file.write('a'); file.end('b'); return file.ref");
  expect(await text(await files.read(OPERATOR, unawaited.output))).toBe('ab');

  const idle = `const stream = context.files.open('${ref}');
    await require('events').once(stream, 'readable');
    for (let turn = 0; turn < 50; turn++) await context.cache.get('k');
    return stream.readableLength`;
  expect((await call('script', { code: idle })).output).toBeLessThan(BYTES.length / 4);
});

test('sizes and quotas hold, also for files that arrive together, and files expire', async () => {
  const dir = makeProject(
    { 'skillyard.yaml': 'files: { max_bytes: 800000, caller_bytes: 1000000, total_bytes: 1500000 }' },
    COPY,
  );
  const { runtime, call } = await openProject(dir);
  const store = (caller, ...chunks) =>
    runtime.files.store(caller, {}, Readable.from(chunks)).catch((error) => error.details.limit);
  expect(await store(OPERATOR, BYTES, BYTES)).toBe('files.max_bytes');
  const rivals = await Promise.all([store(OPERATOR, BYTES), store(OPERATOR, BYTES)]);
  expect(rivals.filter((each) => each === 'files.caller_bytes')).toHaveLength(1);
  const { ref } = rivals.find((each) => each.ref);
  expect((await call('copy', { file: ref })).error.message).toContain('files.caller_bytes');
  await until(() => onDisk(dir).length === 1);
  expect(await store(OTHER, BYTES)).toHaveProperty('ref');
  expect(await store({ ...OTHER, id: 'third' }, BYTES)).toBe('files.total_bytes');
  await runtime.files.remove(OPERATOR, ref);
  await runtime.close();

  writeFileSync(join(dir, 'skillyard.yaml'), 'files: { expire_hours: 0.00001 }');
  const { files } = (await openProject(dir)).runtime;
  const brief = await files.store(OPERATOR, {}, BYTES);
  await until(() =>
    files.describe(OPERATOR, brief.ref).then(
      () => false,
      ({ code }) => code === 'NOT_FOUND',
    ),
  );
  await (await openProject(dir)).runtime.files.store(OPERATOR, {}, BYTES);
  expect(onDisk(dir)).toHaveLength(2);
  expect(onDisk(dir)).not.toContain(brief.ref.split(':')[1]);
});

test('references are found wherever a schema puts them', () => {
  const schema = {
    $defs: { file: FILE },
    properties: {
      pages: { items: { properties: { scan: { $ref: '#/$defs/file' } } } },
      optional: { anyOf: [FILE, { type: 'null' }] },
      either: { anyOf: [FILE, { type: 'string', pattern: '^https:' }] },
      byName: { additionalProperties: FILE },
      note: { type: 'string' },
    },
    oneOf: [{ properties: { kind: { const: 'a' }, source: FILE } }, { properties: { kind: { const: 'b' } } }],
  };
  const paths = (input) => findFilePlaces(Shape.of(schema), input).map(({ path }) => path);
  const all = {
    kind: 'a',
    source: 'x',
    pages: [{}, { scan: 'x' }],
    optional: 'x',
    either: 'x',
    byName: { k: 'x' },
    note: 'x',
  };
  expect(paths(all)).toEqual(['source', 'pages[1].scan', 'optional', 'either', 'byName.k']);
  expect(paths({ kind: 'b', source: 'x', optional: null, either: 'https://example.com' })).toEqual([]);
});

test('over HTTP, a file goes up, through a skill and down as an attachment', async () => {
  const dir = makeProject({ 'skillyard.yaml': 'files: { max_bytes: 800000 }' }, COPY);
  const { url, request } = await startServer(dir, ['--anonymous']);
  const authorization = `Bearer ${ADMIN_TOKEN}`;
  const upload = (body, type = 'text/html') =>
    fetch(`${url}/v1/files?name=${encodeURIComponent('报告";\r\n.html')}`, {
      method: 'POST',
      headers: { authorization, 'content-type': type },
      body,
      duplex: 'half',
    });
  const { ref } = await (await upload(BYTES)).json();
  const { file } = (await request('POST', '/v1/skills/copy/call', { input: { file: ref } })).body.output;
  const response = await fetch(`${url}/v1/files/${file}`, { headers: { authorization } });
  expect(Buffer.from(await response.arrayBuffer()).equals(BYTES)).toBe(true);
  expect(Object.fromEntries(response.headers)).toMatchObject({
    'content-type': 'text/html',
    'content-disposition': `attachment; filename="____.html"; filename*=UTF-8''%E6%8A%A5%E5%91%8A%22%3B.html`,
    'content-security-policy': "default-src 'none'; sandbox",
    'x-content-type-options': 'nosniff',
  });

  expect((await upload(Buffer.concat([BYTES, BYTES]))).status).toBe(413);
  expect((await upload(Readable.from([BYTES, BYTES, BYTES]))).status).toBe(413);
  expect((await upload('x', 'multipart/form-data; boundary=x')).status).toBe(400);
  expect((await fetch(`${url}/v1/files/${file}`)).status).toBe(401);
  expect((await fetch(`${url}/v1/files`, { method: 'POST', body: 'x' })).status).toBe(401);
  expect((await request('DELETE', `/v1/files/${file}`)).status).toBe(200);
  expect((await request('GET', `/v1/files/${file}`)).status).toBe(404);
  expect(onDisk(dir)).toHaveLength(1);

  const { paths } = (await request('GET', '/openapi.json')).body;
  const bytes = { '*/*': { schema: { type: 'string', format: 'binary' } } };
  expect(paths['/v1/files'].post.requestBody).toEqual({ required: true, content: bytes });
  expect(paths['/v1/files/{ref}'].get.responses[200].content).toEqual(bytes);
});

test('the CLI opens @path only for a file field that is given as a flag', async () => {
  const dir = makeProject(COPY, { 'in.PDF': BYTES });
  const [path, out] = [join(dir, 'in.PDF'), join(dir, 'out')];
  const run = () => runCli(dir, ['run', 'copy', '--file', `@${path}`, '--note', `@${path}`, '--idempotency-key', 'k']);
  const { file, note } = JSON.parse((await run()).stdout);
  expect(note).toBe(`@${path}`);
  const [repeat, saved, inJson] = await Promise.all([
    run(),
    runCli(dir, ['files', 'get', file, '--out', out, '--json']),
    runCli(dir, ['run', 'copy', '--input', JSON.stringify({ file: `@${path}` })]),
  ]);
  expect(JSON.parse(repeat.stdout).file).toBe(file);
  expect(JSON.parse(saved.stdout)).toMatchObject({ name: 'in.PDF', type: 'application/pdf' });
  expect(readFileSync(out).equals(BYTES)).toBe(true);
  expect(inJson).toMatchObject({ status: 1, stderr: expect.stringContaining('not a file reference') });
  expect(await runCli(dir, ['files', 'get', file, '--out', out])).toMatchObject({ status: 2 });
});
