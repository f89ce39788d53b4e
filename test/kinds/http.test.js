import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer as createTlsServer } from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { Cancellation } from '../../src/core/cancellation.js';
import { parseExactJson } from '../../src/schema/exact-json.js';
import { writePairs, writeText } from '../../src/kinds/http/template/styles.js';
import { checkManifest } from '../../src/kinds/kinds.js';
import { makeProject } from '../support/project.js';
import { OPERATOR, openProject, startProject } from '../support/runtime.js';
import { until } from '../support/until.js';
import { json, startRecorder } from './http-recorder.js';

const SECRET = 'a-secret-of-the-test';
const FILE = { type: 'string', format: 'file' };

function httpSkill(id, hosts, http, more = {}) {
  const manifest = {
    id,
    description: `The ${id} skill.`,
    network_policy: { allowed_hosts: [hosts].flat() },
    http,
    ...more,
  };
  return { [`skills/${id}/skill.yaml`]: stringify(manifest) };
}

const grant = async (runtime, id) => (await runtime.secrets.ofProject()).set(OPERATOR, 'KEY', SECRET, id);

test('writes each style as OpenAPI defines it', () => {
  const [list, object] = [['a', 'b,'], { R: 1, G: 2 }];
  const text = (style, explode) => [list, object].map((value) => writeText('c', value, { style, explode }));
  const pairs = (style, explode) =>
    [list, object].map((value) =>
      writePairs('c', value, { style, explode })
        .map((pair) => pair.join('='))
        .join('&'),
    );
  expect(text('simple', false)).toEqual(['a,b%2C', 'R,1,G,2']);
  expect(text('simple', true)).toEqual(['a,b%2C', 'R=1,G=2']);
  expect(text('label', false)).toEqual(['.a,b%2C', '.R,1,G,2']);
  expect(text('label', true)).toEqual(['.a.b%2C', '.R=1.G=2']);
  expect(text('matrix', false)).toEqual([';c=a,b%2C', ';c=R,1,G,2']);
  expect(text('matrix', true)).toEqual([';c=a;c=b%2C', ';R=1;G=2']);
  expect(pairs('form', true)).toEqual(['c=a&c=b%2C', 'R=1&G=2']);
  expect(pairs('form', false)).toEqual(['c=a,b%2C', 'c=R,1,G,2']);
  expect(pairs('spaceDelimited', false)[0]).toBe('c=a%20b%2C');
  expect(pairs('pipeDelimited', false)[0]).toBe('c=a%7Cb%2C');
  expect(pairs('deepObject', true)[1]).toBe('c%5BR%5D=1&c%5BG%5D=2');
});

test('keeps the digits of large integers, and changes nothing else', () => {
  const text = String.raw`["\\", 9007199254740993, "\" 9007199254740993", -9007199254740993, 9007199254740991, 0.12345678901234567, 6e23, 1e999]`;
  expect(parseExactJson(text)).toEqual([
    '\\',
    '9007199254740993',
    '" 9007199254740993',
    '-9007199254740993',
    2 ** 53 - 1,
    Number('0.12345678901234567'),
    6e23,
    '1e999',
  ]);
});

test.each([
  ['url: https://${input.id}.example.com/', 6, /Input cannot choose the host/],
  ['url: https://example.com${input.id}', 6, /Input cannot choose the host/],
  ['url: ${$.input.id}/a', 6, /Input cannot choose the host/],
  ['url: https://${caller.tenant}.example.com/', 6, /use only config and secrets/],
  ['url: https://example.com/${caller.name}', 6, /no "name"/],
  ['url: https://example.com/${input.idd}', 6, /no "idd".*Did you mean "id"/],
  ['url: https://example.com/{id}', 6, /\$\{input\.id\}/],
  ['url: https://example.com/?q=${input.id}', 6, /under "query"/],
  ['url: https://me:hunter22@example.com/', 6, /^(?!.*hunter22).*password/],
  ['url: example.com/a', 6, /https:/],
  ['url: https://example.com\n  headers:\n    A: ${secrets.KEY}', 8, /required_secrets/],
  ['url: https://example.com\n  headers:\n    Host: a', 8, /sets Host itself/],
  ['url: https://example.com\n  query:\n    a: { value: 1, style: label }', 8, /not a style/],
  ['url: https://example.com\n  json: {}', 7, /no body/],
  ['url: https://example.com\n  method: fetch', 7, /not a method/],
])('refuses %j at load', async (http, line, words) => {
  const text = `id: a\ndescription: A.\ninput_schema: { properties: { id: { type: string } } }\nnetwork_policy: { allowed_hosts: [example.com] }\nhttp:\n  ${http}\n`;
  const { manifest, problems } = await checkManifest(Buffer.from(text));
  expect(manifest).toBeUndefined();
  expect(problems[0]).toMatchObject({ file: 'skill.yaml', line });
  expect(`${problems[0].message} ${problems[0].fix}`).toMatch(words);
});

test('only GET and HEAD are free of side effects, unless the author says', async () => {
  const effectOf = async (method, more) => {
    const text = stringify({ id: 'a', description: 'A.', http: { method, url: 'https://example.com' }, ...more });
    return (await checkManifest(Buffer.from(text))).manifest.side_effect;
  };
  const methods = [undefined, 'head', 'POST', 'PUT', 'DELETE', 'OPTIONS'];
  expect(await Promise.all(methods.map((method) => effectOf(method)))).toEqual([false, false, true, true, true, true]);
  expect([await effectOf('POST', { side_effect: false }), await effectOf('GET', { side_effect: true })]).toEqual([
    false,
    true,
  ]);
});

test('sends what the manifest describes, and no more than that', async () => {
  const { host, url, seen, server } = await startRecorder();
  const post = (id, http, more) => httpSkill(id, host, { method: 'POST', url, ...http }, more);
  const withFile = { input_schema: { properties: { file: FILE, note: {} } } };
  const { call, runtime } = await startProject(
    httpSkill(
      'get',
      host,
      {
        url: '${config.base}/items/${input.id}?v=1',
        query: { key: '${secrets.KEY}', more: '${input.more}' },
        headers: { 'X-Note': '${input.note}' },
        cookies: { c: '${input.cookie}' },
        basic_auth: 'me:${secrets.KEY}',
        output: { status: '${status}', type: '${headers."content-type"}' },
      },
      { required_secrets: ['KEY'], config_schema: { base: { default: `${url}/api/` } } },
    ),
    httpSkill(
      'leaky',
      host,
      { url: '${config.base}/a' },
      { config_schema: { base: { default: `http://me:hunter22@${host}` } } },
    ),
    post('json', { json: { a: '${input.a}', b: '${input.b}', c: { d: '${input.d}' }, e: null } }),
    post('form', { form: '${input}', encoding: { ids: { explode: false } } }),
    post('parts', { multipart: { note: '${input.note}', file: '${input.file}' } }, withFile),
    post('whose', { json: { id: '${caller.id}', tenant: '${caller.tenant || `null`}' } }),
    post('raw', { body: '${input.file}' }, withFile),
  );
  await grant(runtime, 'get');
  const sent = async (id, input, more) => {
    expect(await call(id, input, more)).toMatchObject({ ok: true });
    return seen.at(-1);
  };

  expect((await call('get', { id: 'a/b#1?', more: 'x&y=é', note: 'hi', cookie: '1; admin=1' })).output).toEqual({
    status: 200,
    type: 'application/json',
  });
  expect(seen[0].url).toBe(`/api/items/a%2Fb%231%3F?v=1&key=${SECRET}&more=x%26y%3D%C3%A9`);
  expect(seen[0].headers).toMatchObject({
    host,
    'x-note': 'hi',
    cookie: 'c=1%3B%20admin%3D1',
    authorization: `Basic ${btoa(`me:${SECRET}`)}`,
  });
  const refused = [
    ...['..', '.', '', null, [], '../a', 'a/..', 'a\\..\\b', '\ud800'].map((id) => ({ id })),
    { id: 'a', note: 'a\r\nX-Admin: 1' },
    { id: 'a', more: { key: 'mine' } },
    { id: 'a', more: { v: 2 } },
  ];
  for (const input of refused)
    expect((await call('get', input)).error?.code, JSON.stringify(input)).toBe('INVALID_INPUT');
  const leaky = await call('leaky');
  expect(leaky.error.code).toBe('SKILL_UNAVAILABLE');
  expect(JSON.stringify(leaky)).not.toContain('hunter22');
  expect(seen).toHaveLength(1);
  expect((await sent('get', { id: '%2e%2e' })).url).toMatch(/^\/api\/items\/%252e%252e\?/);

  expect(`${(await sent('json', { b: null })).body}`).toBe('{"b":null,"e":null}');
  expect(`${(await sent('form', { ids: [1, 2], tag: ['a b', 'c'] })).body}`).toBe('ids=1,2&tag=a%20b&tag=c');
  expect(`${(await sent('whose', { caller: { id: 'other' } })).body}`).toBe('{"id":"operator"}');
  const caller = { ...OPERATOR, id: 'user1', tenant: 'north' };
  expect(`${(await sent('whose', {}, { caller })).body}`).toBe('{"id":"user1","tenant":"north"}');
  const bytes = Buffer.alloc(300_000, Buffer.from([0, 255, 13, 10]));
  const { ref } = await runtime.files.store(OPERATOR, { name: 'a"b.png', type: 'image/png' }, bytes);
  const { ref: note } = await runtime.files.store(OPERATOR, {}, Buffer.from('not to be sent'));
  const { body, headers } = await sent('parts', { file: ref, note });
  const parts = await new Response(body, { headers }).formData();
  expect(parts.get('note')).toBe(note);
  expect(parts.get('file')).toMatchObject({ name: 'a"b.png', type: 'image/png' });
  expect(bytes.equals(Buffer.from(await parts.get('file').arrayBuffer()))).toBe(true);
  const raw = await sent('raw', { file: ref });
  expect([raw.headers['content-type'], bytes.equals(raw.body)]).toEqual(['image/png', true]);

  expect(new Set(seen.map(({ socket }) => socket)).size).toBe(1);
  seen[0].socket.end();
  await until(() => seen[0].socket.destroyed);
  server.closeIdleConnections();
  expect((await sent('json', {})).socket).not.toBe(seen[0].socket);
});

test('reads replies, and is honest about failures', async () => {
  const replies = {
    gzip: [{ 'content-type': 'application/json', 'content-encoding': 'gzip' }, gzipSync('{"id":9007199254740993}')],
    br: [
      { 'content-type': 'text/plain; charset=latin1', 'content-encoding': 'br' },
      brotliCompressSync(Buffer.from('é', 'latin1')),
    ],
    bomb: [{ 'content-type': 'text/plain', 'content-encoding': 'gzip' }, gzipSync(Buffer.alloc(5_000_000))],
    pdf: [
      { 'content-type': 'application/pdf', 'content-disposition': 'attachment; filename="../a.pdf"' },
      Buffer.from([255, 0]),
    ],
    broken: [{ 'content-type': 'application/json' }, '{"a":'],
  };
  const { host, url, seen } = await startRecorder((request, response) => {
    const name = request.url.slice(1);
    if (replies[name]) response.writeHead(200, replies[name][0]).end(replies[name][1]);
    else if (name === 'reset') request.socket.destroy();
    else if (name === 'stall') response.writeHead(200, { 'content-type': 'text/plain' }).write('half');
    else if (name !== 'hang')
      json(response, { said: `${'.'.repeat(980)}${SECRET}` }, Number(name), { 'retry-after': '2' });
  });
  const closed = await startRecorder();
  await once(closed.server.close(), 'close');
  const policy = { retry_policy: { initial_delay_ms: 0, max_attempts: 2 }, circuit_breaker: { min_calls: 1000 } };
  const ask = (id, method, more) =>
    httpSkill(id, host, { method, url: `${url}/\${input.what}` }, { ...policy, ...more });
  const { call, runtime } = await startProject(
    { 'skillyard.yaml': 'limits: { output_bytes: 100000 }' },
    ask('read', 'GET', { required_secrets: ['KEY'] }),
    ask('write', 'POST'),
    httpSkill('wrapped', host, { url: `${url}/\${input.what}`, output: { body: '${body}' } }),
    httpSkill('picked', host, { url: `${url}/\${input.what}`, output: { items: '${body.items}' } }),
    ask('hasty', 'POST', { timeout_ms: 300 }),
    ask('quiet', 'GET', { network_policy: { allowed_hosts: [host], timeout_ms: 100 } }),
    httpSkill('down', closed.host, { method: 'POST', url: closed.url }, policy),
    httpSkill('denied', closed.host, { method: 'POST', url }),
  );
  await grant(runtime, 'read');
  const read = (what) => call('read', { what });
  expect((await read('gzip')).output).toEqual({ id: '9007199254740993' });
  expect((await read('br')).output).toBe('é');
  expect((await read('204')).output).toEqual({});
  const { output: large } = await read('bomb');
  expect(large).toMatchObject({ type: 'text/plain', size: 5_000_000 });
  expect(Buffer.concat(await (await runtime.files.read(OPERATOR, large.ref)).toArray()).length).toBe(5_000_000);
  expect((await call('wrapped', { what: 'bomb' })).output.body.size).toBe(5_000_000);
  expect((await call('picked', { what: 'bomb' })).error.code).toBe('TOO_LARGE');
  expect((await read('broken')).output).toBe(replies.broken[1]);
  const { output: file } = await read('pdf');
  expect(file).toMatchObject({ name: 'a.pdf', type: 'application/pdf', size: 2 });
  expect(await (await runtime.files.read(OPERATOR, file.ref)).toArray()).toEqual([Buffer.from([255, 0])]);
  expect((await read('401')).error.message).not.toContain(SECRET.slice(0, 8));
  expect((await read('429')).error.details).toEqual({ status: 429, retry_after_ms: 2000 });

  const FAILED = 'SKILL_EXECUTION_FAILED';
  for (const [id, what, ...expected] of [
    ['read', '503', FAILED, true, 2, undefined],
    ['read', 'reset', FAILED, true, 2, undefined],
    ['read', '403', FAILED, false, 1, undefined],
    ['write', '404', 'INVALID_INPUT', false, 1, undefined],
    ['write', '429', 'RATE_LIMITED', true, 1, undefined],
    ['write', '503', FAILED, false, 1, 'possible'],
    ['write', 'reset', 'OUTCOME_UNKNOWN', false, 1, 'possible'],
    ['write', '504', 'OUTCOME_UNKNOWN', false, 1, undefined],
    ['hasty', 'stall', 'OUTCOME_UNKNOWN', false, 1, undefined],
    ['down', '', FAILED, true, 0, undefined],
    ['denied', '', 'NETWORK_DENIED', false, 0, undefined],
  ]) {
    seen.length = 0;
    const { error } = await call(id, { what });
    expect([error.code, error.retryable, seen.length, error.details.effect], `${id} ${what}`).toEqual(expected);
  }
  expect((await call('quiet', { what: 'stall' })).error).toMatchObject({
    code: 'TIMEOUT',
    message: expect.stringContaining('silent'),
  });

  seen.length = 0;
  const cancellation = new Cancellation();
  const running = call('read', { what: 'hang' }, { cancellation });
  await until(() => seen.length === 1);
  cancellation.cancel('cancelled');
  expect((await running).error.code).toBe('CANCELLED');
  await until(() => seen[0].socket.destroyed);
  const keyed = () => call('write', { what: '200' }, { idempotencyKey: 'k' });
  expect([(await keyed()).ok, (await keyed()).replayed, seen.length]).toEqual([true, true, 2]);
});

test('checks each redirect, and gives another origin no credential', async () => {
  const [other, unlisted] = [await startRecorder(), await startRecorder()];
  const { host, url, seen } = await startRecorder((request, response) => {
    const query = new URL(request.url, 'http://mock').searchParams;
    if (!query.has('to')) return json(response, {});
    const location = { self: request.url, copy: `${other.url}${request.url}` }[query.get('to')] ?? query.get('to');
    response.writeHead(Number(query.get('status')), { location }).end();
  });
  const query = { to: '${input.to}', status: '${input.status}', key: '${secrets.KEY}' };
  const request = { url, query, headers: { 'X-Key': '${secrets.KEY}' }, cookies: { a: 'b' } };
  const more = { required_secrets: ['KEY'] };
  const { call, runtime } = await startProject(
    httpSkill('get', [host, other.host], request, more),
    httpSkill('post', [host, other.host], { ...request, method: 'POST', json: { a: 1 } }, more),
  );
  for (const id of ['get', 'post']) await grant(runtime, id);
  const go = (id, status, to) => call(id, { status, to });

  expect((await go('post', 307, '/next')).ok).toBe(true);
  expect(seen.at(-1)).toMatchObject({
    method: 'POST',
    url: '/next',
    body: Buffer.from('{"a":1}'),
    headers: { 'x-key': SECRET },
  });
  expect((await go('post', 303, other.url)).ok).toBe(true);
  expect(other.seen).toMatchObject([{ method: 'GET', body: Buffer.alloc(0) }]);
  expect(Object.keys(other.seen[0].headers).sort()).toEqual([
    'accept',
    'accept-encoding',
    'connection',
    'host',
    'user-agent',
  ]);
  expect((await go('post', 307, other.url)).error.message).toMatch(/body to another origin/);
  expect((await go('post', 301, '/next')).error.message).toMatch(/into a GET/);
  expect((await go('get', 302, 'copy')).error.message).toMatch(/secret to another origin/);
  expect((await go('get', 302, 'self')).error.message).toMatch(/limit/);
  expect((await go('post', 303, unlisted.url)).error).toMatchObject({
    code: 'NETWORK_DENIED',
    details: { effect: 'possible' },
  });
  expect([other.seen.length, unlisted.seen.length]).toEqual([1, 0]);
});

test.skipIf(spawnSync('openssl', ['version']).error)('verifies TLS, and rehearses after the allowlist', async () => {
  const post = (id, host, url) => httpSkill(id, host, { method: 'POST', url });
  const folder = makeProject();
  const [keyFile, caFile] = [join(folder, 'key.pem'), join(folder, 'ca.pem')];
  const args =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=api.test -addext subjectAltName=DNS:api.test';
  execFileSync('openssl', [...args.split(' '), '-keyout', keyFile, '-out', caFile], { stdio: 'ignore' });
  const server = createTlsServer({ key: readFileSync(keyFile), cert: readFileSync(caFile) }, (request, response) =>
    request.url === '/down'
      ? response.writeHead(303, { location: 'http://api.test/' }).end()
      : json(response, request.headers.host),
  ).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  const { port } = server.address();
  const asked = [];
  const mockNetwork = { caFile, connect: async (...target) => (asked.push(target), connect(port, '127.0.0.1')) };
  const dir = makeProject(
    post('good', 'api.test', 'https://api.test/'),
    post('downgrade', 'api.test', 'https://api.test/down'),
    post('misnamed', 'other.test', 'https://other.test/'),
    post('unlisted', 'api.test', 'https://other.test/'),
    post('untrusted', '127.0.0.1', `https://127.0.0.1:${port}/`),
  );
  const { call } = await openProject(dir, { mockNetwork });
  expect((await call('good')).output).toBe('api.test');
  expect((await call('unlisted')).error.code).toBe('NETWORK_DENIED');
  expect(asked).toEqual([['api.test', 443]]);
  expect((await call('misnamed')).error.details).toEqual({ cause: 'ERR_TLS_CERT_ALTNAME_INVALID' });
  expect((await call('downgrade')).error.message).toMatch(/https to http/);
  const real = await openProject(dir);
  expect((await real.call('untrusted')).error.details).toEqual({ cause: 'DEPTH_ZERO_SELF_SIGNED_CERT' });
});
