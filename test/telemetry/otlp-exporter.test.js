import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { OtlpExporter } from '../../src/telemetry/tracing/otlp-exporter.js';
import { listen, makeCertificate } from '../egress/servers.js';
import { setEnv } from './tracing-receiver.js';

/** A collector's handler, which answers with these statuses in turn and then with 200. */
function collector(...statuses) {
  const requests = [];
  const handle = async (request, response) => {
    requests.push({ url: request.url, headers: request.headers, body: await buffer(request) });
    response.writeHead(statuses.shift() ?? 200).end();
  };
  return { requests, handle };
}

/** Exports one batch, and gives the warnings. */
async function exportWith(variables, timeoutMs = 30_000) {
  setEnv(Object.fromEntries(Object.entries(variables).map(([name, value]) => [`OTEL_EXPORTER_OTLP_${name}`, value])));
  const warnings = [];
  const exporter = new OtlpExporter('http/json', timeoutMs, ({ message }) => warnings.push(message));
  exporter.export([], () => {});
  await exporter.shutdown();
  return warnings.join('\n');
}

test('the variables for traces win over the general ones, and headers are merged', async () => {
  const { requests, handle } = collector();
  const { host } = await listen(createServer(handle));
  await exportWith({ ENDPOINT: `http://me:p%40ss@${host}/otlp/` });
  await exportWith({
    TRACES_ENDPOINT: `http://${host}/exact`,
    HEADERS: 'X-Key=general, x-team=a%20b',
    TRACES_HEADERS: 'x-key=traces',
    COMPRESSION: 'gzip',
  });
  expect(requests).toMatchObject([
    { url: '/otlp/v1/traces', headers: { authorization: `Basic ${btoa('me:p@ss')}` } },
    { url: '/exact', headers: { 'x-key': 'traces', 'x-team': 'a b', 'content-encoding': 'gzip' } },
  ]);
  expect(JSON.parse(gunzipSync(requests[1].body))).toEqual({ resourceSpans: [] });
});

test('a batch is sent again to a busy collector, and not to one that refuses it', async () => {
  const { requests, handle } = collector(503, 200, 400);
  const { host } = await listen(createServer(handle));
  expect([await exportWith({ ENDPOINT: `http://${host}` }), requests.length]).toEqual(['', 2]);
  expect([await exportWith({}), requests.length]).toEqual([expect.stringContaining('Bad Request'), 3]);
});

test('a silent collector is left after the timeout', async () => {
  const { host } = await listen(createServer(() => {}));
  expect(await exportWith({ ENDPOINT: `http://${host}`, TIMEOUT: '50' }, 600_000)).toContain('Spans are being lost');
});

test('both sides can show a certificate', async () => {
  const { file, cert, key } = makeCertificate();
  const { requests, handle } = collector();
  const { port } = await listen(createTlsServer({ cert, key, ca: cert, requestCert: true }, handle));
  expect(await exportWith({ ENDPOINT: `https://localhost:${port}`, CERTIFICATE: file }, 700)).toContain('being lost');
  expect(await exportWith({ CLIENT_CERTIFICATE: file, CLIENT_KEY: join(dirname(file), 'key.pem') })).toBe('');
  expect(requests).toHaveLength(1);
});
