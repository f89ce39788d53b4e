import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { expect, test, vi } from 'vitest';
import { listen, startTcp } from '../egress/servers.js';
import { ECHO, skill } from '../support/project.js';
import { OPERATOR, startProject } from '../support/runtime.js';

const VALUE = 'xoxb-2718281828/Kq7+vTz9mWd4';
const RUNS_INPUT = `module.exports = (input, { secrets }) =>
  new (async () => {}).constructor('input', 'key', 'require', input.code)(input, secrets.KEY, require);`;

async function startApi(routes = {}) {
  const seen = [];
  const { host } = await listen(
    createServer(async (request, response) => {
      if (routes[request.url]) return routes[request.url](request, response);
      const { headers, url } = request;
      seen.push({ headers, query: new URL(url, 'http://a').searchParams.get('key'), body: await text(request) });
      response.setHeader('x-echo', headers.authorization ?? '').end(JSON.stringify(seen.at(-1)));
    }),
  );
  return { host, url: `http://${host}`, seen };
}

function needing(id, hosts, more) {
  return skill(id, RUNS_INPUT, {
    side_effect: false,
    retry_policy: { max_attempts: 1 },
    required_secrets: ['KEY'],
    network_policy: { allowed_hosts: hosts },
    ...more,
  });
}

test('code holds a placeholder, and only the sealed host gets the value', async () => {
  const other = await startApi();
  let stream;
  const encoded = (coding, bytes) => (_, response) => response.setHeader('content-encoding', coding).end(bytes);
  const api = await startApi({
    '/gzip': encoded('gzip', gzipSync(VALUE)),
    '/twice': encoded('gzip, br', brotliCompressSync(gzipSync(VALUE))),
    '/unknown': encoded('rot13', VALUE),
    '/away': (_, response) =>
      response.writeHead(307, { location: `${other.url}/?key=${encodeURIComponent(VALUE)}` }).end(),
    '/stream': (_, response) => (stream = response).write(`first\n${VALUE.slice(0, 9)}`),
    '/go-on': (_, response) => response.end(void stream.end(VALUE.slice(9))),
    '/duplex': (request, response) => request.pipe(response),
    '/signed': (_, response) => response.writeHead(403).end(),
    '/cut': (request) => request.socket.destroy(),
  });
  const database = await startTcp((socket) => socket.resume());
  const { runtime, call } = await startProject(needing('probe', [api.host, other.host, database.host]));
  await (await runtime.secrets.ofProject()).set(OPERATOR, 'KEY', VALUE, 'probe', { host: [api.host, database.host] });
  const run = async (code) => {
    const result = await call('probe', { code, api: api.url, other: other.url, port: database.port });
    return result.ok ? result.output : result.error.message;
  };
  const placeholder = /** @type {string} */ (await run('return key'));
  expect(placeholder).toMatch(/^xoxb-sealed\w+$/);

  const send = (
    url,
  ) => `const reply = await fetch(${url} + '/?key=' + key, { method: 'POST', body: new URLSearchParams({ key }),
    headers: { authorization: 'Basic ' + btoa('me:' + key), 'x-key': key } });
    return [reply.headers.get('x-echo'), await reply.json()];`;
  const carrying = (key) => ({
    headers: { authorization: `Basic ${btoa(`me:${key}`)}`, 'x-key': key },
    query: key,
    body: `key=${encodeURIComponent(key)}`,
  });
  expect(await run(send('input.api'))).toMatchObject([`Basic ${btoa(`me:${placeholder}`)}`, carrying(placeholder)]);
  await run(send('input.other'));
  expect([api.seen, other.seen]).toMatchObject([[carrying(VALUE)], [carrying(placeholder)]]);

  const get = (path) => run(`return (await fetch(input.api + '${path}')).text()`);
  expect([await get('/gzip'), await get('/twice')]).toEqual([placeholder, placeholder]);
  expect(await get('/unknown')).toContain('cannot search');
  await get('/away');
  expect(other.seen.at(-1).query).toBe(placeholder);
  expect(await get('/cut')).toContain('fetch failed');
  const streamed = await run(`let all = '';
    for await (const chunk of (await fetch(input.api + '/stream')).body) {
      if (!all) await fetch(input.api + '/go-on');
      all += Buffer.from(chunk);
    }
    return all;`);
  expect(streamed).toBe(`first\n${placeholder}`);
  const both = await run(`const request = require('node:http').request(input.api + '/duplex', { method: 'POST' });
    request.write('ping\\n');
    const [reply] = await require('node:events').once(request, 'response');
    request.end(key.repeat(50000));
    return await require('node:stream/consumers').text(reply) === 'ping\\n' + key.repeat(50000);`);
  expect(both).toBe(true);

  const fronted =
    await run(`const request = require('node:http').get(input.api, { headers: { host: 'other.example', key } });
    return (await require('node:events').once(request, 'response'))[0].statusCode;`);
  const upgraded =
    await run(`const request = require('node:http').get(input.api, { headers: { connection: 'upgrade', upgrade: 'websocket' } });
    return require('node:stream/consumers').text((await require('node:events').once(request, 'response'))[0]);`);
  expect(upgraded).toContain('a WebSocket');
  expect([fronted, api.seen.length]).toEqual([421, 1]);
  expect(await run(`throw new Error('Status ' + (await fetch(input.api + '/signed')).status)`)).toMatch(
    /KEY is sealed to .*A signature/,
  );
  const login = `const client = require('node:net').connect(input.port, '127.0.0.1');
    client.write('\\0\\0\\0\\b' + key);
    await require('node:events').once(client, 'data');`;
  expect(await run(login)).toMatch(/KEY is sealed to .*database's protocol/);
  expect(await run(`throw new Error('No such order.')`)).not.toContain('sealed');

  await (await runtime.secrets.ofUsers()).set(OPERATOR, 'KEY', 'the-value-of-one-user');
  expect((await run(send('input.api')))[1].query).toHaveLength(21);
  expect(api.seen.at(-1)).toMatchObject(carrying('the-value-of-one-user'));
});

test('ranges of a reply give the right bytes, and no piece of the value', async () => {
  const fileWith = (key) => `${'0123456789'.repeat(500)}${key}${'abcdefghij'.repeat(500)}`;
  const serving =
    (file, more = {}, fixed = '') =>
    ({ headers }, response) => {
      const [, first, last] = /^bytes=(\d*)-(\d*)/.exec(fixed || headers.range) ?? [];
      if (first === undefined) return response.end(file);
      const from = first ? Number(first) : Math.max(file.length - Number(last), 0);
      const part = Buffer.from(file).subarray(from, first && last ? Number(last) + 1 : undefined);
      const range = `bytes ${from}-${from + part.length - 1}/${file.length}`;
      response.writeHead(206, { 'content-range': range, ...more }).end(part);
    };
  const api = await startApi({
    '/file': serving(fileWith(VALUE)),
    '/escaped': serving(fileWith(encodeURIComponent(VALUE))),
    '/packed': serving(gzipSync(VALUE), { 'content-encoding': 'gzip' }),
    '/narrow': serving(fileWith(VALUE), {}, 'bytes=5000-5020'),
    '/rows': ({ headers }, response) => response.writeHead(206, { 'content-range': '0-1/9' }).end(headers.range),
  });
  const { runtime, call } = await startProject(needing('probe', [api.host]));
  await (await runtime.secrets.ofProject()).set(OPERATOR, 'KEY', VALUE, 'probe', { host: [api.host] });
  const code = `const reply = await fetch(input.url, { headers: { range: input.range }, method: input.method });
    return [reply.status, reply.headers.get('content-range'), await reply.text()];`;
  const get = async (path, range, method) => {
    const result = await call('probe', { code, url: api.url + path, range, method });
    return result.ok ? result.output : result.error.message;
  };
  const file = fileWith((await call('probe', { code: 'return key' })).output);
  const { length } = file;
  for (const [range, from, to] of /** @type {const} */ ([
    ['4990-5019', 4990, 5019],
    ['5020-5040', 5020, 5040],
    ['0-0', 0, 0],
    ['5015-', 5015, length - 1],
    ['-5010', length - 5010, length - 1],
    ['9000-99999', 9000, length - 1],
  ]))
    expect(await get('/file', `bytes=${range}`)).toEqual([
      206,
      `bytes ${from}-${to}/${length}`,
      file.slice(from, to + 1),
    ]);
  expect(await get('/file', `bytes=${length}-`)).toEqual([416, `bytes */${length}`, '']);
  expect(await get('/file', 'bytes=5000-5019,5020-5040')).toEqual([200, null, file]);
  expect(await get('/rows', '0-1')).toEqual([206, '0-1/9', '0-1']);
  for (const [path, method] of [['/escaped'], ['/packed'], ['/narrow'], ['/file', 'POST']])
    expect(JSON.stringify(await get(path, 'bytes=5000-5020', method))).toContain('Ask for the whole file');
});

test('an http skill or a remote server sends the value only to its sealed host, and never in the clear', async () => {
  const [api, other] = [await startApi(), await startApi()];
  const asking = (
    id,
    host,
    keys = { http: { method: 'GET', url: `http://${host}/`, query: { key: '${secrets.KEY}' } } },
  ) => ({
    [`skills/${id}/skill.yaml`]: JSON.stringify({
      id,
      description: 'Asks a host.',
      required_secrets: ['KEY'],
      network_policy: { allowed_hosts: [api.host, other.host, 'api.invalid'] },
      ...keys,
    }),
  });
  const remote = (id, { host, url }) =>
    asking(id, host, {
      timeout_ms: 2000,
      input_schema: { type: 'object' },
      mcp: { url, headers: { authorization: '${secrets.KEY}' }, tool: 'ask' },
    });
  const { runtime, call } = await startProject(
    remote('d', api),
    remote('e', other),
    asking('a', api.host),
    asking('b', other.host),
    asking('c', 'api.invalid'),
  );
  await (await runtime.secrets.ofProject()).set(OPERATOR, 'KEY', VALUE, '*', { host: [api.host, 'api.invalid'] });
  await Promise.all([call('a'), call('b')]);
  expect([api.seen[0].query, other.seen[0].query]).toEqual([VALUE, expect.stringMatching(/^xoxb-sealed/)]);
  void Promise.all([call('d'), call('e')]);
  await vi.waitFor(() => expect([api.seen[1], other.seen[1]]).not.toContain(undefined), 20_000);
  expect([api, other].map(({ seen }) => seen[1].headers.authorization)).toEqual([VALUE, other.seen[0].query]);
  expect((await call('c')).error).toMatchObject({
    code: 'NETWORK_DENIED',
    message: expect.stringContaining('plain HTTP'),
  });
});

test("an HTTP skill's basic_auth may be one sealed secret that holds the user and the password", async () => {
  const api = await startApi();
  const { runtime, call } = await startProject({
    'skills/a/skill.yaml': JSON.stringify({
      id: 'a',
      description: 'Asks a host.',
      required_secrets: ['KEY'],
      network_policy: { allowed_hosts: [api.host] },
      http: { method: 'GET', url: api.url, basic_auth: '${secrets.KEY}' },
    }),
  });
  await (await runtime.secrets.ofProject()).set(OPERATOR, 'KEY', `me:${VALUE}`, 'a', { host: [api.host] });
  expect(await call('a')).toMatchObject({ ok: true });
  expect(api.seen[0].headers.authorization).toBe(`Basic ${btoa(`me:${VALUE}`)}`);
});

test('a seal lasts until it is ended, and what cannot be sealed is refused', async () => {
  const { runtime } = await startProject(needing('pay', ['*.example.com']), skill('echo', ECHO), {
    'skills/sh/skill.yaml': 'id: sh\ndescription: Runs commands.\nshell: {}\nrequired_secrets: [KEY]',
  });
  const secrets = await runtime.secrets.ofProject();
  const set = (value, sealing, ref = 'pay') => secrets.set(OPERATOR, 'KEY', value, ref, sealing);
  const sealed = async () => (await secrets.list(OPERATOR))[0].grants[0].sealed;
  const host = [' API.Example.com. '];
  await set(VALUE, { host });
  await set('a-rotated-value');
  await secrets.grant(OPERATOR, 'KEY', 'pay');
  expect(await sealed()).toEqual(['api.example.com']);
  await expect(set('postgres://me:password@db/app')).rejects.toThrow('is a URL');
  await expect(set('-----BEGIN\nKEY-----')).rejects.toThrow('several lines');
  await expect(set(VALUE, { host: ['example.org'] })).rejects.toThrow('may not reach example.org');
  await expect(set(VALUE, { host: ['https://api.example.com/v1'] })).rejects.toThrow('Write api.example.com');
  await expect(set(VALUE, {}, 'sh')).rejects.toThrow('only sealed secrets');
  await expect(secrets.set(OPERATOR, 'KEY', VALUE, undefined, { host })).rejects.toThrow('Add --skill');
  await secrets.grant(OPERATOR, 'KEY', 'pay', { unsealed: true });
  expect(await sealed()).toBeUndefined();
  await set('postgres://me:password@db/app');
  await expect(secrets.grant(OPERATOR, 'KEY', 'pay', { host })).rejects.toThrow('is a URL');
  await set(VALUE, { host });
  await secrets.delete(OPERATOR, 'KEY', { skill: 'pay' });
  await set(VALUE);
  expect(await sealed()).toBeUndefined();
});
