import { once } from 'node:events';
import { truncateSync } from 'node:fs';
import { request as httpRequest } from 'node:http';
import { join } from 'node:path';
import { text as textOf } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { Header } from 'tar';
import { expect, test } from 'vitest';
import { SECURITY_TOKEN, signTeams, teamsActivity } from './extensions/chat/teams-mock.js';
import { ADMIN_TOKEN, runCli, spawnCli, startServer } from './support/cli.js';
import { startMock } from './support/mock-server.js';
import { ECHO, makeProject, skill } from './support/project.js';
import { until } from './support/until.js';

const MIB = 2 ** 20;
const LISTENER = { 'mcp-protocol-version': '2025-11-25' };
const CAPPED = { env: { NODE_OPTIONS: '--max-old-space-size=192' } };
const PURE = { side_effect: false, retry_policy: { max_attempts: 1 }, circuit_breaker: { min_calls: 1000 } };
/** All other limits have their defaults. These would take long to reach. */
const LOWERED = {
  limits: { code_files: 50, queue: 2, async_queue: 2, dependency_bytes: MIB, install_ms: 100 },
  files: { caller_bytes: 16 * MIB, total_bytes: 12 * MIB, scratch_bytes: 128 * MIB },
};

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const nested = (levels) => '['.repeat(levels) + ']'.repeat(levels);
const fields = (count, schema) => Object.fromEntries(times(count, (index) => [`f${index}`, schema]));
const takes = (properties) => ({ input_schema: { type: 'object', properties } });
const manifest = (id, keys) => ({ [`skills/${id}/skill.yaml`]: JSON.stringify({ id, description: id, ...keys }) });
const yaml = (id, text) => ({
  ...skill(id, ECHO),
  [`skills/${id}/skill.yaml`]: `id: ${id}\ndescription: ${id}\n${text}\n`,
});
const manual = (id, text) => ({ [`skills/${id}/SKILL.md`]: `---\nname: ${id}\ndescription: ${id}\n${text}\n---\n` });
const needsPackage = (id, files = {}) => ({
  ...skill(id, ECHO),
  [`skills/${id}/package.json`]: JSON.stringify({ dependencies: { [id]: '1.0.0' } }),
  ...Object.fromEntries(Object.entries(files).map(([name, content]) => [`skills/${id}/${name}`, content])),
});
/** A gigabyte of zeros. */
const GZIP_BOMB = Buffer.concat(Array(1024).fill(gzipSync(Buffer.alloc(MIB))));
/** A package whose one file claims `size` bytes, and is followed by the gigabyte. */
function archive(path, size) {
  const label = Buffer.from(JSON.stringify({ format: 1, name: 'bomb', digest: '' }).padEnd(512));
  const headers = [new Header({ path: 'skillyard-package.json', size: 512 }), new Header({ path, size })];
  for (const header of headers) Object.assign(header, { type: 'File' }).encode();
  return Buffer.concat([gzipSync(Buffer.concat([headers[0].block, label, headers[1].block])), GZIP_BOMB]);
}
const toolCall = (json) =>
  `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":${json}}}`;

/** What a skill's code tries. */
const CODE = [
  ['output size', `'x'.repeat(17 << 20)`, /TOO_LARGE.*output_bytes/],
  ['output depth', `JSON.parse('['.repeat(129) + ']'.repeat(129))`, /TOO_LARGE.*limits.depth/],
  ['input of a nested call, all depth', `invoke('echo', '['.repeat(4 << 20) + ']'.repeat(4 << 20))`, /limits.depth/],
  ['input of a nested call', `invoke('echo', { a: 'x'.repeat(17 << 20) })`, /too large for invoke/],
  ['cache key', `cache.set('k'.repeat(1025), 1)`, /cache key may take 1024/],
  ['cache value', `cache.set('k', 'x'.repeat(1 << 20))`, /cache value may take 1048576/],
  ['events', `(async () => { for (;;) await emit('tick', {}); })()`, /may emit 1000 events/],
  ['event size', `emit('tick', { a: 'x'.repeat(1 << 20) })`, /1 MiB together/],
  [
    'open files',
    `Promise.all(Array.from({ length: 65 }, () => new Promise((_, no) => files.create().on('error', no).write('x'))))`,
    /64 files open/,
  ],
  ['scratch folder', `fs.writeSync(fs.openSync(require('os').tmpdir() + '/a', 'w'), 'x', 129 << 20)`, /EFBIG/],
  [
    'descriptors',
    `{ const all = []; try { for (;;) all.push(fs.openSync(__filename)); } finally { all.forEach((fd) => fs.closeSync(fd)); } }`,
    /EMFILE/,
  ],
  [
    'printing',
    `(async () => { for (;;) await new Promise((go) => process.stdout.write('x'.repeat(1 << 16), go)); })()`,
    /TOO_LARGE/,
  ],
  [
    'scratch entries',
    `new Promise(() => { for (let n = 0; n <= 10000; n++) fs.writeFileSync(require('os').tmpdir() + '/' + n, ''); })`,
    /TOO_LARGE.*10,?000/,
  ],
  [
    'connections',
    `new Promise((_, no) => { for (let n = 0; n <= 256; n++) require('net').connect(port, '127.0.0.1').on('error', no); })`,
    /256 connections/,
  ],
  [
    'the whole cache',
    `(async () => { for (let n = 0; n < 70; n++) await cache.set('k' + n, 'x'.repeat(1e6)); return [typeof (await cache.get('k0')), typeof (await cache.get('k69'))]; })()`,
    /"output":\["undefined","string"\]/,
  ],
  ['heap', `{ for (const all = []; ; ) all.push(new Array(1e5).fill(0.5)); }`, /PROCESS_OOM/],
  ['memory outside the heap', `Buffer.alloc(1 << 30)`, /PROCESS_OOM/],
];

/** Skills that must not load: `[id, its files, the cause that a call is given]`. */
const BROKEN = [
  ['manifest-size', (id) => yaml(id, `#${'x'.repeat(MIB)}`), /manifest_bytes/],
  ['manifest-depth', (id) => yaml(id, `metadata: ${nested(129)}`), /128 levels/],
  ['manifest-all-depth', (id) => yaml(id, `metadata: ${nested(500_000)}`), /128 levels/],
  ['manifest-all-faults', (id) => yaml(id, ']'.repeat(1_000_000)), /not valid YAML/],
  [
    'manifest-aliases',
    (id) => yaml(id, `x-0: &a0 x\n${times(40, (n) => `x-${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join('\n')}`),
    /aliases/,
  ],
  [
    'package-size',
    (id) => ({ ...skill(id, ECHO), [`skills/${id}/package.json`]: `{${' '.repeat(MIB)}}` }),
    /manifest_bytes/,
  ],
  ['manual-size', (id) => manual(id, `#${'x'.repeat(MIB)}`), /manifest_bytes/],
  ['manual-all-depth', (id) => manual(id, `metadata: ${nested(500_000)}\nx:\n  ${nested(129)}`), /128 levels/],
  ['manual-all-faults', (id) => manual(id, `metadata: ${']'.repeat(1_000_000)}\nx:\n]`), /not valid YAML/],
  ['lockfile-all-depth', (id) => needsPackage(id, { 'package-lock.json': nested(8 * MIB) }), /not a JSON object/],
  [
    'dependency-size',
    (id) =>
      needsPackage(id, {
        'package-lock.json': JSON.stringify({ packages: { [`node_modules/${id}`]: { version: '1.0.0' } } }),
        [`npm-packages/${id}@1.0.0.tgz`]: GZIP_BOMB,
      }),
    /dependency_bytes/,
  ],
  ['install-time', needsPackage, /install_ms/],
  ['code-size', (id) => ({ ...skill(id, ECHO), [`skills/${id}/data.bin`]: '' }), /code_bytes/],
  [
    'code-files',
    (id) => Object.assign(skill(id, ECHO), ...times(50, (n) => ({ [`skills/${id}/${n}.txt`]: '' }))),
    /code_files/,
  ],
  [
    'schema-parts',
    (id) => yaml(id, `input_schema: ${JSON.stringify({ properties: fields(6, { properties: fields(900, {}) }) })}`),
    /limit is 5000/,
  ],
  [
    'schema-properties',
    (id) => yaml(id, `input_schema: ${JSON.stringify({ properties: fields(1001, {}) })}`),
    /1000 properties/,
  ],
  ['schema-pattern', (id) => skill(id, ECHO, takes({ a: { pattern: 'a'.repeat(4097) } })), /4096 characters/],
  ['steps', (id) => manifest(id, { steps: times(501, (n) => ({ id: `s${n}`, skill: 'echo' })) }), /500/],
  [
    'expression',
    (id) => manifest(id, { steps: [{ id: 's', skill: 'echo', input: `\${${'a.'.repeat(1000)}a}` }] }),
    /2,?000/,
  ],
  [
    'rules',
    (id) => manifest(id, { rules: { table: times(2001, () => ({ output: 1 })) } }),
    /at most 2000, but is a list of 2001/,
  ],
];

/** What a caller sends: `[limit, send, refusal]`. */
const REQUESTS = [
  ['input size', (to) => to.call('echo', `{"a":"${'x'.repeat(16 * MIB)}"}`), /TOO_LARGE.*input_bytes/],
  ['input depth', (to) => to.call('echo', `{"a":${nested(128)}}`), /TOO_LARGE.*limits.depth/],
  ['input as JSON text, all depth', (to) => to.call('echo', `"${nested(8 * MIB - 8)}"`), /TOO_LARGE.*limits.depth/],
  [
    'a field as JSON text, all depth',
    (to) => to.call('typed', `{"list":"${nested(8 * MIB - 8)}"}`),
    /TOO_LARGE.*limits.depth/,
  ],
  ['input, all depth', (to) => to.call('echo', `{"a":${nested(8 * MIB - 8)}}`), /TOO_LARGE.*limits.depth/],
  ['MCP arguments, all depth', (to) => to.post('/mcp', toolCall(`{"a":${nested(8 * MIB - 8)}}`)), /limits.depth/],
  [
    "a model's arguments, all depth",
    (to) => {
      const reply = [{ id: 'c', function: { name: 'echo', arguments: `{"a":${nested(8 * MIB - 8)}}` } }];
      return to.post('/v1/tools/run?format=openai', JSON.stringify({ reply }));
    },
    /TOO_LARGE.*limits.depth/,
  ],
  ['a declared body', (to) => to.declare('/v1/skills/echo/call', 2 ** 32), /TOO_LARGE.*input_bytes/],
  [
    'a body without a length',
    (to) => to.post('/v1/skills/echo/call', ' '.repeat(17 * MIB), { 'transfer-encoding': 'chunked' }),
    /TOO_LARGE.*input_bytes/,
  ],
  ['an MCP message', (to) => to.declare('/mcp', 17 * MIB), /input_bytes/],
  [
    'an MCP batch',
    (to) => to.post('/mcp', `[${times(101, (id) => `{"jsonrpc":"2.0","id":${id},"method":"ping"}`).join()}]`),
    /100/,
  ],
  [
    'text under a format',
    (to) => to.call('typed', `{"mail":"${'a'.repeat(2048)}@example.com"}`),
    /INVALID_INPUT.*mail/,
  ],
  [
    'time for a pattern',
    (to) => to.call('typed', `{"twice":"${'a'.repeat(60)}!"}`),
    /INVALID_INPUT.*too long to match/,
  ],
  [
    'an idempotency key',
    (to) => to.post('/v1/skills/echo/call', '{}', { 'idempotency-key': 'k'.repeat(256) }),
    /INVALID_INPUT.*255/,
  ],
  [
    'a session id',
    (to) => to.post('/v1/skills/echo/call', `{"session_id":"${'s'.repeat(256)}"}`),
    /INVALID_INPUT.*255/,
  ],
  ['nested calls', (to) => to.call('link-0'), /DEPTH_EXCEEDED.*limits.nesting/],
  [
    'items of a for_each',
    (to) => to.call('each', JSON.stringify({ list: times(100_001, () => 0) })),
    /TOO_LARGE.*100000/,
  ],
  ['work of an expression', (to) => to.call('square', JSON.stringify({ list: times(5000, () => 0) })), /TOO_LARGE/],
  [
    'outputs of a for_each',
    (to) => to.call('gather', JSON.stringify({ list: times(1000, () => 0) })),
    /TOO_LARGE.*output_bytes/,
  ],
  ["an HTTP skill's reply", (to) => to.call('fetch'), /TOO_LARGE.*output_bytes/],
  ['a reply that becomes a file', (to) => to.call('download'), /TOO_LARGE.*caller_bytes/],
  ['one attempt', (to) => to.call('spin'), /TIMEOUT.*timeout_ms/],
  ['a file', (to) => to.declare('/v1/files?name=a', 2 ** 31 + 1), /TOO_LARGE.*max_bytes/],
  ['the name of a file', (to) => to.post(`/v1/files?name=${'n'.repeat(256)}`, 'x'), /INVALID_INPUT.*255/],
  [
    'a file over MCP',
    async (to) => {
      const { ref } = JSON.parse(await to.post('/v1/files?name=a', 'x'.repeat(6 * MIB + 1)));
      return to.post('/mcp', JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'resources/read', params: { uri: ref } }));
    },
    /TOO_LARGE.*6291456/,
  ],
  ["a caller's files", (to) => to.declare('/v1/files?name=a', 17 * MIB), /TOO_LARGE.*caller_bytes/],
  // On top of the file that was stored above.
  ['all files', (to) => to.declare('/v1/files?name=a', 7 * MIB), /TOO_LARGE.*total_bytes/],
  ['a chat webhook', (to) => to.declare('/chat/teams', MIB + 1), /TOO_LARGE.*1048576/],
  [
    'a line of chat',
    (to) => {
      const body = JSON.stringify(teamsActivity({ id: '1', user: 'u', text: 'x'.repeat(40_001) }));
      return to.post('/chat/teams', body, signTeams(body));
    },
    /the limit is 40000/,
  ],
  [
    'MCP listeners',
    async (to) => {
      const open = [];
      while (open.length < 1024) open.push(...(await Promise.all(times(128, () => to.listen('/mcp', LISTENER)))));
      return to.get('/mcp', LISTENER).finally(() => open.forEach((request) => request.destroy()));
    },
    /OVERLOADED.*1024 MCP clients/,
  ],
  [
    'a submitted package',
    (to) => to.declare('/v1/market/uploads?purpose=a', 32 * MIB + 1, { 'content-type': 'application/gzip' }),
    /TOO_LARGE.*market.max_bytes/,
  ],
  ['a secret', (to) => to.post('/v1/secrets/KEY', `{"value":"${'x'.repeat(16 * 1024 + 1)}"}`), /INVALID_INPUT.*16384/],
  ['a page', (to) => to.get('/v1/skills?limit=1001'), /INVALID_INPUT.*1000/],
  ['search hits', (to) => to.get('/v1/search?q=a&limit=101'), /INVALID_INPUT.*100/],
  ['a request to ask', (to) => to.post('/v1/ask', `{"text":"${'x'.repeat(100_001)}"}`), /TOO_LARGE.*100000/],
  [
    "a model's calls",
    (to) => {
      const calls = times(129, (id) => ({
        id: `c${id}`,
        type: 'function',
        function: { name: 'echo', arguments: '{}' },
      }));
      return to.post(
        '/v1/tools/run?format=openai',
        JSON.stringify({ reply: { role: 'assistant', tool_calls: calls } }),
      );
    },
    /TOO_LARGE.*128/,
  ],
  ['calls a minute', (to) => to.call('rare').then(() => to.call('rare')), /RATE_LIMITED/],
  ['the queue', (to) => Promise.race(times(4, () => to.call('stuck').catch(String))), /OVERLOADED.*limits.queue/],
  ...CODE.map(([name, , refusal]) => [
    name,
    (to) => to.call(name.startsWith('event') ? 'emits' : 'tries', JSON.stringify({ name })),
    refusal,
  ]),
  ...BROKEN.map(([id, , refusal]) => [id, (to) => to.call(id), new RegExp(`SKILL_UNAVAILABLE.*${refusal.source}`)]),
  [
    'the async queue',
    async (to) => (await Promise.all(times(8, () => to.post('/v1/skills/stuck/call', '{"async":true}')))).join(),
    /OVERLOADED.*async_queue/,
  ],
];

function limitsProject(mock) {
  const attempts = CODE.map(([name, code]) => `'${name}': () => ${code}`).join(',\n');
  const tries = `const fs = require('fs'), port = ${mock.server.address().port};
    module.exports = ({ name }, { cache, emit, files, invoke }) => ({ ${attempts} })[name]();`;
  const roles = { member: { allow: ['echo'] } };
  const connected = {
    llm: { base_url: mock.url, model: 'none' },
    chat: { teams: { security_token: SECURITY_TOKEN, default_role: 'member' } },
  };
  const dir = makeProject(
    { 'skillyard.yaml': JSON.stringify({ ...LOWERED, ...connected, roles }) },
    skill('echo', ECHO, PURE),
    skill('typed', ECHO, {
      ...PURE,
      ...takes({ list: { type: 'array' }, mail: { format: 'email' }, twice: { pattern: '^(a+)+\\1$' } }),
    }),
    skill('rare', ECHO, { ...PURE, limits: { calls_per_minute: 1 } }),
    skill('stuck', 'module.exports = () => new Promise(() => {});', {
      ...PURE,
      timeout_ms: 600_000,
      limits: { max_concurrent: 1 },
    }),
    skill('tries', tries, {
      ...PURE,
      // Making 10,000 files takes long on a busy machine.
      timeout_ms: 300_000,
      dependencies: ['echo'],
      filesystem: { scratch: true },
      network_policy: { allowed_hosts: [mock.host] },
    }),
    skill('emits', tries, { ...PURE, emits: ['tick'] }),
    manifest('each', {
      ...takes({ list: { type: 'array' } }),
      steps: [{ id: 's', skill: 'echo', for_each: '${input.list}' }],
    }),
    skill('spin', 'module.exports = () => { for (;;); };', { ...PURE, timeout_ms: 100 }),
    skill('large', `module.exports = () => 'x'.repeat(1 << 20);`, PURE),
    manifest('gather', {
      ...takes({ list: { type: 'array' } }),
      steps: [{ id: 's', skill: 'large', for_each: '${input.list}' }],
    }),
    manifest('fetch', {
      http: { url: `${mock.url}/bomb`, reply: 'text' },
      network_policy: { allowed_hosts: [mock.host] },
    }),
    manifest('download', { http: { url: `${mock.url}/bomb` }, network_policy: { allowed_hosts: [mock.host] } }),
    manifest('square', {
      ...takes({ list: { type: 'array' } }),
      steps: [{ id: 's', skill: 'echo', input: { a: '${let $all = input.list in input.list[*].[$all[*].[@]]}' } }],
    }),
    ...times(10, (n) => manifest(`link-${n}`, { steps: [{ id: 's', skill: n === 9 ? 'echo' : `link-${n + 1}` }] })),
    ...BROKEN.map(([id, files]) => files(id)),
  );
  truncateSync(join(dir, 'skills/code-size/data.bin'), 128 * MIB + 1);
  return dir;
}

/** Each method gives the text of the reply. Bodies are text, since some are too deep to be made from a value. */
function clientOf(url) {
  const open = (method, path, headers) => {
    const accept = 'application/json, text/event-stream';
    const common = { authorization: `Bearer ${ADMIN_TOKEN}`, 'content-type': 'application/json', accept };
    const options = { method, agent: false, headers: { ...common, connection: 'keep-alive', ...headers } };
    return httpRequest(url + path, options).on('error', () => {});
  };
  const send = async (method, path, headers, write) => {
    const request = open(method, path, headers);
    write(request);
    const [response] = await once(request, 'response');
    return textOf(response).finally(() => request.destroy());
  };
  const post = (path, body, headers) => send('POST', path, headers, (request) => request.end(body));
  return {
    post,
    get: (path, headers = {}) => send('GET', path, headers, (request) => request.end()),
    /** Gives the request, still open. */
    listen: (path, headers) => once(open('GET', path, headers).end(), 'response').then(([{ req }]) => req),
    call: (id, input = '{}') => post(`/v1/skills/${id}/call`, `{"input":${input}}`),
    /** Sends no byte of the body, so only a refusal that reads none can come. */
    declare: (path, bytes, headers) =>
      send('POST', path, { ...headers, 'content-length': bytes }, (request) => request.flushHeaders()),
  };
}

test('a server with a small heap refuses what is past each limit, and goes on serving', {
  timeout: 600_000,
}, async () => {
  // As npm's registry, it never answers.
  const mock = await startMock(({ url }, response) => {
    if (url !== '/bomb') return;
    response.writeHead(200, { 'content-type': 'text/plain', 'content-encoding': 'gzip' }).end(GZIP_BOMB);
  });
  const options = { env: { ...CAPPED.env, npm_config_registry: mock.url } };
  const dir = limitsProject(mock);
  let server = await startServer(dir, [], options);
  for (const [limit, send, refusal] of REQUESTS) {
    const client = clientOf(server.url);
    const said = await send(client).catch(String);
    expect.soft(said.slice(0, 4000), limit).toMatch(refusal);
    const next = await client.call('echo', '{"still":"here"}').catch(String);
    expect.soft(next, `after ${String(limit)}`).toContain('"output":{"still":"here"}');
    // One death should not hide the rows after it.
    if (!next.startsWith('{')) server = await startServer(dir, [], options);
  }
});

test('so does MCP over stdio', async () => {
  const { child, output } = spawnCli(makeProject(skill('echo', ECHO, PURE)), ['mcp'], CAPPED);
  const ask = async (line) => {
    output.stdout = '';
    child.stdin.write(`${line}\n`);
    await until(() => output.stdout.endsWith('\n') || child.signalCode);
    return output.stdout;
  };
  child.stdin.on('error', () => {});
  const params = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'test', version: '1' } };
  await ask(JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'initialize', params }));
  expect(await ask(toolCall(`{"a":"${'x'.repeat(17 * MIB)}"}`))).toMatch(/input_bytes/);
  expect(await ask(toolCall(`{"a":${nested(8 * MIB - 8)}}`))).toMatch(/limits.depth/);
  expect(await ask(toolCall('{"still":"here"}'))).toContain('here');
});

const commands = (...list) =>
  JSON.stringify({ commands: list.map((keys, n) => ({ name: `c${n}`, skill_id: 'echo', ...keys })) });

test.each([
  ['the size of the settings', 'skillyard.yaml', () => `#${'x'.repeat(4 * MIB)}`, ['list'], /4194304/],
  ['their depth', 'skillyard.yaml', () => `x-deep: ${nested(2 * MIB - 8)}`, ['list'], /128 levels/],
  ['the size of the commands', 'cli-config.yaml', () => `#${'x'.repeat(MIB)}`, ['check'], /1048576/],
  [
    'their number, arguments and sections',
    'cli-config.yaml',
    () => commands({ args: times(101, (n) => `--a${n}`) }, { reply: '{{#a}}'.repeat(9) }, ...times(2000, () => ({}))),
    ['check'],
    /100 arguments.*8 deep.*2000 commands/s,
  ],
  ['a template', 'cli-config.yaml', () => commands({ reply: 'x'.repeat(10_001) }), ['check'], /10000 characters/],
  ['the size of queries', 'file', () => ' '.repeat(16 * MIB + 1), ['eval', 'FILE'], /16777216/],
  ['their depth', 'file', () => nested(8 * MIB), ['eval', 'FILE'], /no "query"/],
  [
    'the depth of an OpenAPI document',
    'file',
    () => `{"x":${nested(8 * MIB)}}`,
    ['import', 'openapi', 'FILE'],
    /128 levels/,
  ],
  ['its size', 'file', () => ' '.repeat(64 * MIB + 1), ['import', 'openapi', 'FILE'], /64 MiB/],
  ['the size of a function', 'file.js', () => ' '.repeat(MIB + 1), ['new', '--from', 'FILE'], /1048576/],
  ['the size of a package', 'file.tgz', () => archive('skill/a', 1024 * MIB), ['install', 'FILE'], /code_bytes/],
  [
    'the depth of its paths',
    'file.tgz',
    () => archive(`skill/${'a/'.repeat(32)}a`, 1),
    ['install', 'FILE'],
    /too deep a path/,
  ],
  ['the size of --input', 'file', () => ' '.repeat(16 * MIB + 1), ['run', 'echo', '--input', '@FILE'], /16777216/],
  ['its depth', 'file', () => nested(8 * MIB), ['run', 'echo', '--input', '@FILE'], /limits.depth/],
])('past %s, a command stops with the cause (%s)', async (_limit, file, text, words, refusal) => {
  const dir = makeProject(words[0] === 'run' ? skill('echo', ECHO, PURE) : {}, { [file]: text() });
  const args = words.map((word) => word.replace('FILE', join(dir, file)));
  const { status, stdout, stderr } = await runCli(dir, args, CAPPED);
  expect({ status, said: stdout + stderr }).toEqual({ status: 1, said: expect.stringMatching(refusal) });
});
