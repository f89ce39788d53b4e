import { createHash } from 'node:crypto';
import { createServer as createHttp2Server, createSecureServer } from 'node:http2';
import { createServer as createHttpsServer } from 'node:https';
import { join } from 'node:path';
import { createServer as createTlsServer, TLSSocket } from 'node:tls';
import { describe, expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { startMock } from '../support/mock-server.js';
import { makeProject, skill } from '../support/project.js';
import { startYard } from '../support/yard.js';
import { listen, makeCertificate, startEcho, startTcp } from './servers.js';

const PRELUDE = `
  const dns = require('node:dns'), net = require('node:net');
  const { once } = require('node:events');
  const { text } = require('node:stream/consumers');
  const { promisify } = require('node:util');
  const failure = (promise) => promise.then(() => 'no failure', (error) => error.cause?.code ?? error.code);
  let kept;`;

function probe(body, hosts, policy) {
  return skill('probe', `${PRELUDE}\nmodule.exports = async (input) => { ${body} };`, {
    side_effect: false,
    retry_policy: { max_attempts: 1 },
    network_policy: { allowed_hosts: hosts, ...policy },
  });
}

describe('certificates', () => {
  test('https checks certificates, and trusts NODE_EXTRA_CA_CERTS', async () => {
    const { cert, key, file } = makeCertificate();
    const { port } = await listen(
      createHttpsServer({ cert, key }, ({ socket }, reply) => reply.end(socket.servername)),
    );
    const dir = makeProject(
      probe(
        `return [
          await fetch('https://localhost:${port}').then((response) => response.text(), (error) => error.cause.code),
          await failure(fetch('https://127.0.0.1:${port}')),
        ];`,
        [`localhost:${port}`],
      ),
    );
    const run = async (env) => JSON.parse((await runCli(dir, ['run', 'probe', '--json'], { env })).stdout).output;
    expect(await run({ NODE_EXTRA_CA_CERTS: file })).toEqual(['localhost', 'ERR_TLS_CERT_ALTNAME_INVALID']);
    expect(await run({})).toEqual(['DEPTH_ZERO_SELF_SIGNED_CERT', 'DEPTH_ZERO_SELF_SIGNED_CERT']);
  });

  test('a private key in a file of authorities is kept from the skill, which trusts the rest', async () => {
    const { cert, key } = makeCertificate();
    const { port } = await listen(createHttpsServer({ cert, key }, (_, reply) => reply.end('trusted')));
    const body = `const { readFile } = require('node:fs/promises');
      return {
        reply: await (await fetch('https://localhost:${port}')).text(),
        original: await failure(readFile(input.path)),
        copies: await Promise.all(['NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE'].map((name) => readFile(process.env[name], 'utf8'))),
      };`;
    const dir = makeProject(probe(body, [`localhost:${port}`]), { 'both.pem': key + cert });
    const path = join(dir, 'both.pem');
    const env = { NODE_EXTRA_CA_CERTS: path, SSL_CERT_FILE: path };
    const { stdout } = await runCli(dir, ['run', 'probe', '--path', path, '--json'], { env });
    expect(JSON.parse(stdout)).toMatchObject({
      output: { reply: 'trusted', original: 'EACCES', copies: [cert, cert] },
    });
  });
});

// The weak sandbox hands over no sockets.
describe.each([
  ['as the system allows', {}],
  ['through the tunnel', { 'skillyard.yaml': 'sandbox: weak' }],
])('%s', (_, settings) => {
  /** Returns the function that calls a skill with this body. A failure comes back whole, so that it shows in the diff. */
  async function startProbe(body, hosts, policy) {
    const { yard } = await startYard(probe(body, hosts, policy), settings);
    return async (input = {}) => {
      const result = await yard.call('probe', input);
      return result.ok ? result.output : result.error;
    };
  }

  describe('listed hosts', () => {
    test('fetch, http and a promisified get', async () => {
      const mock = await startMock((request, response) => request.pipe(response));
      const call = await startProbe(
        `const posted = await fetch(input.url, { method: 'POST', body: 'héllo' });
       const got = await promisify(require('node:http').get)(input.url);
       return [await posted.text(), got.statusCode, got.socket.remoteAddress, await text(got)];`,
        [mock.host],
      );
      for (let round = 0; round < 2; round++)
        expect(await call({ url: mock.url })).toEqual(['héllo', 200, '127.0.0.1', '']);
    });

    test('named imports are tunnelled too', async () => {
      const { cert, key } = makeCertificate();
      const { port } = await listen(createHttpsServer({ cert, key }, (_request, response) => response.end()));
      const { yard } = await startYard({
        ...settings,
        ...skill('probe', '', { entry: 'index.mjs', network_policy: { allowed_hosts: [`localhost:${port}`] } }),
        'skills/probe/index.mjs': `
        import { lookup } from 'node:dns';
        import { get } from 'node:https';
        import { promisify } from 'node:util';
        export default async ({ url, ca }) => [(await promisify(get)(url, { ca })).statusCode, await promisify(lookup)('localhost', 4)];`,
      });
      const result = await yard.call('probe', { url: `https://localhost:${port}`, ca: cert });
      expect(result).toMatchObject({ output: [200, { address: '127.0.0.1', family: 4 }] });
    });

    test('HTTP/2, with and without TLS', async () => {
      const { cert, key } = makeCertificate();
      const echo = (request, response) => request.pipe(response);
      const servers = [await listen(createSecureServer({ cert, key }, echo)), await listen(createHttp2Server(echo))];
      const call = await startProbe(
        `const session = require('node:http2').connect(input.url, { ca: input.ca });
       const reply = await text(session.request({ ':method': 'POST' }).end('x'.repeat(1e6)));
       await new Promise((resolve) => session.close(resolve));
       return reply.length;`,
        servers.map(({ host }) => host),
      );
      expect(await call({ url: `https://localhost:${servers[0].port}`, ca: cert })).toBe(1e6);
      expect(await call({ url: `http://${servers[1].host}` })).toBe(1e6);
    });

    test('raw TCP closes each direction by itself, and a socket can connect again', async () => {
      const mock = await startTcp((socket) => {
        let heard = '';
        socket.on('data', (data) => (heard += data)).on('end', () => socket.end(heard.toUpperCase()));
      });
      const call = await startProbe(
        `const socket = new net.Socket();
       let heard = '';
       socket.on('data', (data) => (heard += data));
       for (const word of ['one', 'two']) await once(socket.connect('${mock.port}').end(word), 'close');
       return heard;`,
        [mock.host],
      );
      expect(await call()).toBe('ONETWO');
    });

    test('a plain connection is upgraded to TLS', async () => {
      const { cert, key } = makeCertificate();
      const mock = await startTcp((plain) =>
        plain.once('data', () => {
          plain.write('go ahead');
          const secure = new TLSSocket(plain, { isServer: true, cert, key }).on('error', () => {});
          secure.pipe(secure);
        }),
      );
      const call = await startProbe(
        `const socket = net.connect(${mock.port});
       socket.write('STARTTLS');
       await once(socket, 'data');
       const secure = require('node:tls').connect({ socket, ca: input.ca, servername: 'localhost' });
       await once(secure, 'secureConnect');
       return [secure.authorized, await text(secure.end('secret'))];`,
        [mock.host],
      );
      expect(await call({ ca: cert })).toEqual([true, 'secret']);
    });

    test('a refused or reset connection has its usual code', async () => {
      const resetting = await startTcp((socket) => socket.once('data', () => socket.resetAndDestroy()));
      const gone = await startEcho();
      const call = await startProbe(`return failure(text(net.connect(input.port).end('x')));`, [
        resetting.host,
        gone.host,
      ]);
      expect(await call({ port: resetting.port })).toBe('ECONNRESET');
      gone.server.close();
      expect(await call({ port: gone.port })).toBe('ECONNREFUSED');
    });
  });

  describe('large transfers', () => {
    const MIB = 1024 * 1024;
    const payload = Buffer.alloc(32 * MIB, 'thirteen byte');
    const digest = createHash('sha256').update(payload).digest('hex');

    test.each(['net', 'tls'])('a slow reader over %s holds the sender back, and loses nothing', async (module) => {
      const { cert, key } = makeCertificate();
      let sender;
      const send = (socket) => (sender = socket.end(payload));
      const mock = module === 'tls' ? await listen(createTlsServer({ cert, key }, send)) : await startTcp(send);
      const call = await startProbe(
        `if (!kept) {
         kept = require('${module}').connect({ port: ${mock.port}, ca: input.ca });
         await once(kept, 'readable');
         await new Promise((resolve) => setTimeout(resolve, 300));
         return kept.bytesRead;
       }
       const hash = require('node:crypto').createHash('sha256');
       for await (const chunk of kept) await new Promise((resolve) => setImmediate(resolve, hash.update(chunk)));
       return hash.digest('hex');`,
        [mock.host],
      );
      expect(await call({ ca: cert })).toBeLessThan(MIB);
      expect(sender.writableFinished).toBe(false);
      expect(await call()).toBe(digest);
    });

    test('an upload waits for the far side, and is whole though the skill closes at once', async () => {
      const mock = await startTcp((socket) => socket.pause());
      const call = await startProbe(
        `if (kept) return kept.written;
       kept = net.connect(${mock.port});
       kept.written = promisify(kept.write).call(kept, Buffer.alloc(${payload.length}, 'thirteen byte'))
         .then(() => kept.destroy() && 'written');
       await once(kept, 'connect');
       return Promise.race([kept.written, new Promise((resolve) => setTimeout(resolve, 300, 'waiting'))]);`,
        [mock.host],
      );
      expect(await call()).toBe('waiting');
      const [received, outcome] = await Promise.all([mock.sockets[0].toArray(), call()]);
      expect([Buffer.concat(received).equals(payload), outcome]).toEqual([true, 'written']);
    });
  });

  describe('refusals', () => {
    test('an unlisted mock is reached by no route', async () => {
      const unlisted = await startEcho();
      const listed = await startMock((_request, reply) =>
        reply.writeHead(302, { location: `http://${unlisted.host}` }).end(),
      );
      const call = await startProbe(
        `if (input.route === 'raw') await once(net.connect(${unlisted.port}, '127.0.0.1'), 'connect');
       else await fetch(input.route);`,
        [listed.host],
      );
      for (const route of ['raw', `http://${unlisted.host}`, `https://${unlisted.host}`, listed.url]) {
        expect(await call({ route })).toMatchObject({
          code: 'NETWORK_DENIED',
          message: expect.stringContaining(unlisted.host),
        });
      }
      expect(unlisted.sockets).toHaveLength(0);
    });

    test('what the tunnel does not carry says so', async () => {
      const call = await startProbe(
        `const attempts = [
         async () => require('node:dgram').createSocket('udp4').bind(0, '127.0.0.1'),
         () => once(net.connect(__dirname + '/own.sock'), 'connect'),
         () => once(net.createServer().listen(0, '127.0.0.1'), 'listening'),
         () => dns.promises.resolveSrv('localhost'),
         () => promisify(dns.lookup)('localhost'),
         async () => net.connect(70000),
       ];
       return Promise.all(attempts.map((attempt) => attempt().catch((error) => error.message)));`,
        [],
      );
      const causes = ['UDP', 'Unix socket', 'listen', 'SRV', 'may not reach localhost', 'Received 70000'];
      expect(await call()).toEqual(causes.map((cause) => expect.stringContaining(cause)));
    });
  });

  describe('silence', () => {
    test('a reply that stalls half-way fails the request', async () => {
      const mock = await startMock((_request, response) => response.write('half'));
      const call = await startProbe(`return failure((await fetch('${mock.url}')).text());`, [mock.host], {
        timeout_ms: 700,
      });
      expect(await call()).toBe('ETIMEDOUT');
    });

    test('a kept connection times out for the call that uses it later', async () => {
      const mock = await startTcp((socket) => socket.once('data', () => socket.write('once only')));
      const call = await startProbe(
        `(kept ??= net.connect(${mock.port})).write('?');
       return failure(once(kept, 'data'));`,
        [mock.host],
        { timeout_ms: 700 },
      );
      expect([await call(), await call()]).toEqual(['no failure', 'ETIMEDOUT']);
    });

    test('idle connections that nobody listens to do not crash the skill', async () => {
      const [mock, http2] = [await startEcho(), await listen(createHttp2Server())];
      const call = await startProbe(
        `const pool = new (require('node:events'))();
       const pooled = net.connect(${mock.port});
       for (const event of ['error', 'close']) pooled.on(event, () => pool.emit('error', new Error('Connection lost')));
       const idle = [pooled, net.connect(${mock.port}), require('node:http2').connect('http://${http2.host}')];
       while (!idle.every((each) => each.destroyed)) await new Promise((resolve) => setTimeout(resolve, 50));
       await new Promise((resolve) => setTimeout(resolve, 50));
       return 'alive';`,
        [mock.host, http2.host],
        { timeout_ms: 700 },
      );
      expect(await call()).toBe('alive');
    });
  });
});
