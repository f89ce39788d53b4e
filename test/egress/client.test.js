import { execFile } from 'node:child_process';
import dns from 'node:dns';
import { once } from 'node:events';
import { existsSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { createRequire, syncBuiltinESMExports } from 'node:module';
import { connect } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import tls from 'node:tls';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { WebSocketServer } from 'ws';
import { providerKeys } from '../../src/auth/provider-keys.js';
import { failureCode, HttpClient, httpClient, readBody } from '../../src/egress/client.js';
import { Llm } from '../../src/extensions/agent/llm.js';
import { holdStream } from '../../src/extensions/chat/platforms/dingtalk/stream.js';
import { holdConnection } from '../../src/extensions/chat/platforms/feishu/long-connection.js';
import { postToPlatform } from '../../src/extensions/chat/platforms/platform-request.js';
import { SocketLink } from '../../src/extensions/chat/platforms/slack/socket-link.js';
import { Bucket } from '../../src/extensions/cluster/files/bucket.js';
import { MarketClient } from '../../src/extensions/market/client.js';
import { Endpoint } from '../../src/search/meaning/endpoint.js';
import { requestTokens } from '../../src/secrets/oauth/provider.js';
import { readAlibaba } from '../../src/secrets/sources/alibaba.js';
import { readAws } from '../../src/secrets/sources/aws.js';
import { readVault } from '../../src/secrets/sources/vault.js';
import { send } from '../../src/telemetry/alerts/services.js';
import { OtlpExporter } from '../../src/telemetry/tracing/otlp-exporter.js';
import { makeProject } from '../support/project.js';
import { listen, makeCertificate, startTcp } from './servers.js';

const optional = (name) => fileURLToPath(new URL(`../optional/${name}/node_modules`, import.meta.url));
const KEYS = { region: 'eu-west-1', access_key_id: 'dummy-id', access_key_secret: 'dummy-key' };
const soon = () => ({ signal: AbortSignal.timeout(30_000) });
let certificate;
let serial = 0;

/**
 * A proxy, and a TLS server that only the proxy can reach by its name. The name server is a mock that knows
 * `names` alone, so nothing leaves this machine. Each server has a new name, so no pooled connection leads to it.
 */
async function behindProxy(answer = {}, { names = {}, trusted = true, status = 200 } = {}) {
  certificate ??= makeCertificate('*.app.test');
  const requests = [];
  const server = createTlsServer(certificate, async (request, response) => {
    requests.push({ url: request.url, headers: request.headers, body: await buffer(request) });
    if (typeof answer === 'function') answer(request, response);
    else response.setHeader('content-type', 'application/json').end(JSON.stringify(answer));
  });
  const sockets = new WebSocketServer({ server });
  const { port } = await listen(server);
  const asked = [];
  const proxy = await listen(
    createServer().on('connect', ({ url, headers }, socket) => {
      asked.push(`${atob(headers['proxy-authorization'].slice(6))} ${url}`);
      socket.write(`HTTP/1.1 ${status} Mock\r\n\r\n`);
      socket.pipe(connect(port, '127.0.0.1').on('error', () => {})).pipe(socket);
    }),
  );
  for (const name of ['https_proxy', 'http_proxy']) vi.stubEnv(name, `http://me:hunter2@${proxy.host}`);
  for (const name of ['no_proxy', 'NO_PROXY']) vi.stubEnv(name, '');

  const find = async (name) => {
    const address = name === '127.0.0.1' ? name : names[name];
    if (!address) throw Object.assign(new Error('no such name'), { code: 'ENOTFOUND' });
    return [{ address, family: 4 }];
  };
  const connectTls = tls.connect;
  const spies = [
    vi.spyOn(dns.promises, 'lookup').mockImplementation(find),
    vi.spyOn(dns, 'lookup').mockImplementation((name, options, done = options) => {
      find(name).then((found) => (options.all ? done(null, found) : done(null, found[0].address, 4)), done);
    }),
    vi
      .spyOn(tls, 'connect')
      .mockImplementation((options) => connectTls({ ...options, ...(trusted && { ca: certificate.cert }) })),
  ];
  syncBuiltinESMExports();
  onTestFinished(() => {
    for (const spy of spies) spy.mockRestore();
    syncBuiltinESMExports();
    vi.unstubAllEnvs();
  });
  const host = `s${++serial}.app.test`;
  return { url: `https://${host}`, host, tunnel: `me:hunter2 ${host}:443`, asked, requests, sockets };
}

function projectWith(packages) {
  const dir = makeProject();
  symlinkSync(optional(packages), join(dir, 'node_modules'));
  return dir;
}

test.for([
  [
    'the model',
    { choices: [{ message: { content: 'hi' } }] },
    (url) =>
      new Llm({ settings: () => ({ llm: { base_url: url, timeout_ms: 30_000, max_attempts: 1 } }) }).complete('?'),
    'hi',
  ],
  [
    'embeddings',
    { data: [{ embedding: [2] }] },
    (url) => new Endpoint(url, { batch_size: 32 }).embed(['a'], 30_000),
    [Float32Array.of(1)],
  ],
  [
    'OIDC',
    { keys: [] },
    (url) => providerKeys({ issuer: url, jwks_url: url }, () => {})({ alg: 'RS256' }).catch(({ code }) => code),
    'ERR_JWKS_NO_MATCHING_KEY',
  ],
  [
    'OAuth',
    { access_token: 'a' },
    async (url) => (await requestTokens({ token_url: url, client_id: 'c' }, {})).access,
    'a',
  ],
  [
    'an alert',
    {},
    (url) =>
      send({ type: 'webhook', url }, [{ id: '1', skill: 's', message: 'm', owner: null, last_week_score: null }]),
    undefined,
  ],
  ['chat', { ok: 1 }, async (url) => (await postToPlatform(url, { hosts: [], baseUrl: url }, {})).json, { ok: 1 }],
  [
    'the marketplace',
    { skills: [] },
    (url) => {
      vi.stubEnv('SKILLYARD_MARKET_TOKEN', 'token');
      return new MarketClient(url).json('/skills');
    },
    { skills: [] },
  ],
  [
    'Vault',
    { data: { data: { a: 'b' } } },
    (url) => readVault('p', { address: url, mount: 'm', token: 't' }),
    { a: 'b' },
  ],
  ['Alibaba Cloud', { SecretData: 'v' }, (url) => readAlibaba('n', { ...KEYS, endpoint: url }), 'v'],
  [
    'trace export',
    {},
    (url) => {
      vi.stubEnv('OTEL_EXPORTER_OTLP_ENDPOINT', url);
      return new Promise((done) => new OtlpExporter('http/json', 30_000, () => {}).export([], done));
    },
    { code: 0 },
  ],
  [
    'S3',
    {},
    async (url) => {
      const bucket = new Bucket({ ...KEYS, secret_access_key: 'dummy-key', bucket: 'b', endpoint: url });
      return (await bucket.ask({ method: 'PUT', key: 'k', body: Buffer.alloc(600_000) })).xml;
    },
    '{}',
  ],
])('%s goes through the proxy', async ([, answer, ask, expected]) => {
  const { url, asked, tunnel, requests } = await behindProxy(answer);
  expect(await ask(url)).toEqual(expected);
  expect(asked).toEqual([tunnel]);
  expect(requests[0].headers).not.toHaveProperty('proxy-authorization');
});

test.skipIf(!existsSync(optional('cloud')))("AWS's SDK goes through the proxy", async () => {
  const { url, asked, tunnel } = await behindProxy({ SecretString: 'v' });
  const absent = join(makeProject(), 'absent');
  for (const name of ['AWS_CONFIG_FILE', 'AWS_SHARED_CREDENTIALS_FILE']) vi.stubEnv(name, absent);
  vi.stubEnv('AWS_EC2_METADATA_DISABLED', 'true');
  expect(await readAws('n', { ...KEYS, endpoint: url }, projectWith('cloud'))).toBe('v');
  expect(asked).toEqual([tunnel]);
});

test.skipIf(!existsSync(optional('cloud')))("a request to Alibaba Cloud is signed as Alibaba's SDK would", async () => {
  const { url, requests } = await behindProxy({ SecretData: 'v' });
  await readAlibaba("付款/a b*(c)'~", { ...KEYS, session_token: 'a+b/=', endpoint: url });
  const { Signature, ...query } = Object.fromEntries(new URL(requests[0].url, url).searchParams);
  const { default: sdk } = createRequire(optional('cloud'))('@alicloud/rpc-util');
  expect(Signature).toBe(sdk.getSignatureV1(query, 'POST', KEYS.access_key_secret));
});

test("Slack's and DingTalk's sockets go through the proxy", async () => {
  const { host, asked, tunnel, sockets } = await behindProxy();
  const link = new SocketLink(
    `wss://${host}`,
    async () => {},
    () => {},
  );
  link.spent.catch(() => {});
  (await once(sockets, 'connection'))[0].close();
  await link.closed;

  const stop = new AbortController();
  await holdStream(
    { streamAddress: async () => `wss://${host}` },
    async () => {},
    () => stop.abort(),
    stop.signal,
  );
  expect(asked).toEqual([tunnel, tunnel]);
});

test.skipIf(!existsSync(optional('feishu')))("Feishu's socket goes through the proxy", async () => {
  const answer = { code: 0, data: { ClientConfig: { PingInterval: 60 } } };
  const { url, host, asked, tunnel, sockets } = await behindProxy(answer);
  answer.data.URL = `wss://${host}/?device_id=1&service_id=1`;
  const stop = new AbortController();
  sockets.once('connection', () => stop.abort());
  const settings = { app_id: 'cli_0123456789abcdef', app_secret: 'dummy', api_base_url: url };
  await holdConnection(settings, { dir: projectWith('feishu'), log() {} }, async () => {}, stop.signal);
  expect(asked).toEqual([tunnel, tunnel]);
});

test('loopback and what NO_PROXY names are reached directly', async () => {
  const { url, asked } = await behindProxy({}, { names: { 'near.test': '127.0.0.1' } });
  const { port } = await listen(createServer((_, response) => response.end('direct')));
  for (const host of ['127.0.0.1', 'near.test'])
    expect(await (await httpClient.request(`http://${host}:${port}`, soon())).text()).toBe('direct');
  vi.stubEnv('no_proxy', 'other.test, .app.test');
  expect(await httpClient.request(url, soon()).catch(failureCode)).toBe('ENOTFOUND');
  expect(asked).toEqual([]);
});

test("the server's certificate is checked through the proxy", async () => {
  const { url, requests } = await behindProxy({}, { trusted: false });
  expect(await httpClient.request(url, soon()).catch(failureCode)).toBe('DEPTH_ZERO_SELF_SIGNED_CERT');
  const trusting = new HttpClient({ tls: { ca: certificate.cert } });
  expect(await trusting.request('https://other.test', soon()).catch(failureCode)).toBe('ERR_TLS_CERT_ALTNAME_INVALID');
  expect(requests).toEqual([]);
});

test("a proxy's refusal is explained without its password", async () => {
  const { url } = await behindProxy({}, { status: 407 });
  const { cause } = await httpClient.request(url, soon()).catch((error) => error);
  expect(cause).toMatchObject({ code: 'EPROXY', message: expect.stringMatching(/407.*password/) });
  expect(cause.message).not.toContain('hunter2');
});

test('a proxy that never answers is left after the time for connecting', async () => {
  const { url } = await behindProxy();
  vi.stubEnv('https_proxy', (await startTcp(() => {})).host);
  expect(await new HttpClient({ connectMs: 50 }).request(url, soon()).catch(failureCode)).toBe('ETIMEDOUT');
});

test('a redirect is not followed, and a body without end is read only to the limit', async () => {
  const { url, requests } = await behindProxy((_, response) => {
    response.writeHead(307, { location: '/next' }).write(Buffer.alloc(2000));
  });
  const response = await httpClient.request(url, soon());
  expect([response.status, requests.length]).toEqual([307, 1]);
  expect((await readBody(response, 1000)).length).toBeGreaterThan(1000);
});

test("a program's own fetch works as before once the client has been used", async () => {
  const { host } = await listen(createServer((_, response) => response.end()));
  const program = `
    const { httpClient } = await import('${new URL('../../dist/egress/client.js', import.meta.url).href}');
    await httpClient.request('http://${host}', { signal: AbortSignal.timeout(30_000) });
    const { status } = await fetch('http://${host}', { method: 'POST', body: 'x', headers: { 'content-length': '1' } });
    console.log(String(status));`;
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', program]);
  expect(stdout).toBe('200\n');
});
