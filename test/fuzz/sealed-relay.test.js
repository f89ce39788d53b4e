import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { streamPair } from '../../src/egress/stream-pair.js';
import { Relay } from '../../src/secrets/sealing/relay.js';
import { Scrubber } from '../../src/secrets/sealing/scrubber.js';
import { SealedSecret } from '../../src/secrets/sealing/sealed-secret.js';
import { runs } from '../properties/runs.js';
import { until } from '../support/until.js';
import { chunkSizes, cut, latin1, mutated, turns, withinTurns } from './inputs.js';
import { noise, pair, reveals, spell, spelling } from './sealed-values.js';

const TARGET = { host: 'api.example.com', port: 8080 };
const AUTHORITY = 'api.example.com:8080';
const BREAKS = ['\r\n', '\n', '\r', ' ', '\t', ':', '\0', '\x7f', '\xff', '0', '-1', 'f'.repeat(17), '\r\n\r\n'];
const HEADERS = [
  'Host: other.example',
  'Content-Length: 3',
  'Transfer-Encoding: chunked',
  'Content-Encoding: gzip',
  'Content-Range: bytes 0-9/10',
  'Range: bytes=1-2',
  'Expect: 100-continue',
  'Connection: upgrade\r\nUpgrade: h2c',
  'Trailer: X-Key',
];
const TOKENS = [...BREAKS, ...HEADERS.map((header) => `\r\n${header}\r\n`)];
const CODINGS = { identity: (bytes) => bytes, gzip: gzipSync, deflate: deflateSync, br: brotliCompressSync };
const GET = `GET / HTTP/1.1\r\nHost: ${AUTHORITY}\r\nConnection: close\r\n\r\n`;
const sealed = pair.map(({ value }) => new SealedSecret(Buffer.alloc(32), 'KEY', value, [AUTHORITY]));
const utf8 = (text) => Buffer.from(text).toString('latin1');

/** The headers that frame a body, and the body. */
function framed(framing, body, trailer = '') {
  if (framing === 'length') return `Content-Length: ${body.length}\r\n\r\n${body}`;
  if (framing === 'close') return `\r\n${body}`;
  const chunks = cut(latin1(body), [7, 30]).map(
    (part) => `${part.length.toString(16)}\r\n${part.toString('latin1')}\r\n`,
  );
  return `Transfer-Encoding: chunked\r\n\r\n${chunks.join('')}0\r\n${trailer}\r\n`;
}

function bodyOf(message) {
  let rest = message.slice(message.indexOf('\r\n\r\n') + 4);
  if (!/\r\ntransfer-encoding: chunked\r\n/i.test(message.slice(0, -rest.length))) return rest;
  let body = '';
  for (let size; (size = Number.parseInt(rest, 16)) > 0; ) {
    const start = rest.indexOf('\r\n') + 2;
    body += rest.slice(start, start + size);
    rest = rest.slice(start + size + 2);
  }
  return body;
}

/** Plays the sandbox and the host around one relay. The host replies once a request's head has come and `isWhole` agrees. */
function connect(secret, request, reply, sizes, isWhole = () => true) {
  const [[sandbox, near], [far, host]] = [streamPair(), streamPair()];
  const seen = { bySandbox: '', byHost: '', closed: false, sandbox, far };
  new Relay(near, far, { target: TARGET, secrets: [secret], scrubber: new Scrubber([secret]), onFault() {} }).start();
  sandbox.on('data', (chunk) => (seen.bySandbox += chunk.toString('latin1')));
  for (const event of ['end', 'close']) sandbox.on(event, () => (seen.closed = true));
  host.on('data', (chunk) => {
    seen.byHost += chunk.toString('latin1');
    if (host.writableEnded || !seen.byHost.includes('\r\n\r\n') || !isWhole(seen.byHost)) return;
    for (const part of cut(latin1(reply), sizes)) host.write(part);
    host.end();
  });
  for (const part of cut(latin1(request), sizes)) sandbox.write(part);
  return seen;
}

async function hangUp({ sandbox, far }) {
  sandbox.destroy();
  await withinTurns("the host's connection to close", () => far.destroyed);
}

/** Unpacking runs on other threads, so this waits by the clock once the turns are used up. */
function closing(seen) {
  return withinTurns('', () => seen.closed, 2000).catch(() => until(() => seen.closed));
}

test('a reply reaches the sandbox whole and without the value, in any framing, coding and cut', async () => {
  const form = fc.record({
    framing: fc.constantFrom('length', 'chunked', 'close'),
    coding: fc.constantFrom(...Object.keys(CODINGS)),
    interim: fc.boolean(),
  });
  await fc.assert(
    fc.asyncProperty(
      sealed,
      spelling,
      noise,
      form,
      chunkSizes,
      async (secret, how, text, { framing, coding, interim }, sizes) => {
        const echo = `X-Key: ${utf8(secret.value)}\r\n`;
        const body = CODINGS[coding](Buffer.from(`${text}(${spell(secret.value, how)})end`)).toString('latin1');
        const hints = interim ? `HTTP/1.1 103 Early Hints\r\n${echo}\r\n` : '';
        const head = `HTTP/1.1 200 ${utf8(secret.value)}\r\n${echo}Content-Encoding: ${coding}\r\n`;
        const seen = connect(secret, GET, hints + head + framed(framing, body, echo), sizes);
        await closing(seen);
        await hangUp(seen);
        expect(seen.bySandbox).toContain(`HTTP/1.1 200 ${secret.placeholder}\r\nX-Key: ${secret.placeholder}\r\n`);
        const given = latin1(bodyOf(seen.bySandbox));
        expect(given.toString().slice(0, text.length) + given.toString().slice(-4)).toBe(`${text})end`);
        for (const bytes of [given, latin1(seen.bySandbox)]) expect(reveals(bytes, secret.value, how)).toBe(false);
      },
    ),
    runs(60),
  );
});

test('a broken reply ends the connection, and gives no value away', async () => {
  const exchange = fc
    .tuple(sealed, fc.constantFrom(200, 101, 204, 206, 304, 99, 999), fc.constantFrom('length', 'chunked', 'close'))
    .chain(([secret, status, framing]) => {
      const echo = `X-Key: ${utf8(secret.value)}\r\n`;
      const reply = `HTTP/1.1 ${status} Fine\r\nServer: mock\r\n${echo}${framed(framing, echo, echo)}`;
      return fc.tuple(fc.constant(secret), mutated(fc.constant(reply), TOKENS));
    });
  await fc.assert(
    fc.asyncProperty(exchange, fc.constantFrom('GET', 'HEAD'), chunkSizes, async ([secret, reply], method, sizes) => {
      const seen = connect(secret, GET.replace('GET', method), reply, sizes);
      await closing(seen);
      await hangUp(seen);
      for (const text of [seen.bySandbox, bodyOf(seen.bySandbox)]) expect(text).not.toContain(utf8(secret.value));
    }),
    runs(150),
  );
});

function requestOf({ placeholder }, method, framing) {
  const head = `${method} /a?key=${placeholder} HTTP/1.1\r\nHost: ${AUTHORITY}\r\nX-Key: ${placeholder}\r\n`;
  return `${head}Content-Type: application/json\r\n${framed(framing, JSON.stringify([placeholder, 'end']))}`;
}
const request = fc.tuple(sealed, fc.constantFrom('POST', 'GET', 'CONNECT'), fc.constantFrom('length', 'chunked'));
const EMPTY = 'HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n';

test('a request reaches the host with the value, in any framing and cut', async () => {
  await fc.assert(
    fc.asyncProperty(request, chunkSizes, async ([secret, , framing], sizes) => {
      const seen = connect(secret, requestOf(secret, 'POST', framing), EMPTY, sizes, (text) =>
        bodyOf(text).endsWith('"end"]'),
      );
      await closing(seen);
      await hangUp(seen);
      const body = bodyOf(seen.byHost);
      expect(JSON.parse(latin1(body).toString())).toEqual([secret.value, 'end']);
      expect(seen.byHost).toContain(`\r\nX-Key: ${utf8(secret.value)}\r\n`);
      expect(seen.byHost).toMatch(new RegExp(`\r\n(Content-Length: ${body.length}|Transfer-Encoding: chunked)\r\n`));
    }),
    runs(40),
  );
});

test('a broken request goes on with one Host and one framing, or not at all', async () => {
  const exchange = request.chain((given) =>
    fc.tuple(fc.constant(given[0]), mutated(fc.constant(requestOf(...given)), TOKENS)),
  );
  await fc.assert(
    fc.asyncProperty(exchange, chunkSizes, async ([secret, text], sizes) => {
      const seen = connect(secret, text, EMPTY, sizes);
      await withinTurns('the request to be read', () => seen.closed || seen.sandbox.writableLength === 0);
      await turns(10);
      await hangUp(seen);
      expect(seen.bySandbox).not.toContain(utf8(secret.value));
      if (!seen.byHost) return;
      const [first, ...headers] = seen.byHost.split('\r\n\r\n')[0].split('\r\n');
      expect(first).toMatch(/^[A-Z_-]+ \/[^ \r\n]* HTTP\/1\.1$/);
      expect(headers.filter((line) => /^host:|[\r\n]/i.test(line))).toEqual([`Host: ${AUTHORITY}`]);
      expect(headers.filter((line) => /^(content-length|transfer-encoding):/i.test(line)).length).toBeLessThan(2);
    }),
    runs(200),
  );
});
