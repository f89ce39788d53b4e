import { Agent } from 'node:http';
import { Server } from 'node:net';
import { Duplex } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { connectByProxy } from '../../src/egress/proxy-connect.js';
import { TreeProxy } from '../../src/sandbox/programs/seatbelt/proxy.js';
import { runs } from '../properties/runs.js';
import { byte, chunkSizes, cut, joined, latin1, mutated, sometimesMutated, turns, withinTurns } from './inputs.js';

const TOKENS = ['\r\n', '\n', '\r', ' ', ':', '@', '[', '/', '\0', '\r\n\r\n', '\r\nContent-Length: 5\r\n', '99999'];
const payload = fc.string({ unit: byte });

/** Stands in for a socket whose peer sends `text`, one chunk a turn, and then ends. */
function peerThatSends(text, sizes) {
  const chunks = cut(latin1(text), sizes);
  const socket = new Duplex({
    read: () => setImmediate(() => socket.push(chunks.shift() ?? null)),
    write: (chunk, _, done) => done(void (socket.written += chunk.toString('latin1'))),
  });
  return Object.assign(socket, { written: '', unref: () => socket, setTimeout: () => socket });
}

function spyOn(object, method) {
  const spy = vi.spyOn(object, method);
  onTestFinished(() => spy.mockRestore());
  return spy;
}

test("a proxy's reply to CONNECT gives a tunnel with every later byte, or EPROXY", async () => {
  const connecting = spyOn(Agent.prototype, 'createConnection');
  const ask = (reply, sizes) => {
    connecting.mockClear().mockImplementation(() => peerThatSends(reply, sizes));
    const proxy = new URL('http://user:hunter2@proxy.invalid:3128');
    return connectByProxy(proxy, 'a.invalid:443', 'a.invalid', new AbortController().signal).then(
      async (socket) => (await buffer(socket)).toString('latin1'),
      (error) => {
        expect(error.message).not.toContain('hunter2');
        return { code: error.code };
      },
    );
  };
  const status = fc.constantFrom(200, 200, 204, 302, 407, 502);
  const head = (code) => `HTTP/1.1 ${code} Said\r\nVia: mock\r\n\r\n`;
  await fc.assert(
    fc.asyncProperty(status, payload, chunkSizes, async (code, rest, sizes) => {
      expect(await ask(head(code) + rest, sizes)).toEqual(code < 300 ? rest : { code: 'EPROXY' });
    }),
    runs(50),
  );
  await fc.assert(
    fc.asyncProperty(mutated(joined(status.map(head), payload), TOKENS), chunkSizes, async (reply, sizes) => {
      const given = await ask(reply, sizes);
      if (typeof given !== 'string') {
        expect(given).toEqual({ code: 'EPROXY' });
        return;
      }
      expect(reply).toMatch(/\/\d\.\d +2\d\d/);
      expect(reply.endsWith(`\n${given}`)).toBe(true);
    }),
    runs(150),
  );
});

test("Seatbelt's proxy serves only a tree that has its password, and the same however a request is cut", async () => {
  const listening = spyOn(Server.prototype, 'listen').mockImplementation(function () {
    setImmediate(() => this.emit('listening'));
    return this;
  });
  spyOn(Server.prototype, 'address').mockReturnValue({ port: 1 });
  const proxy = new TreeProxy();
  await proxy.listen();
  const [server] = listening.mock.contexts;
  // The interceptor claims every host, so nothing is dialled.
  const { env } = proxy.admit({
    isLive: () => true,
    resolver: { target: (host) => ({ host }) },
    interceptor: {
      claims: () => true,
      serve: async (socket, target) => (socket.served = { ...target, sent: (await buffer(socket)).toString('latin1') }),
    },
  });
  const { username, password } = new URL(env.http_proxy);
  const login = btoa(`${username}:${password}`);
  const send = async (text, sizes) => {
    const socket = peerThatSends(text.replaceAll('LOGIN', login), sizes);
    server.emit('connection', socket);
    await withinTurns('the request to be read', () => socket.readableEnded || socket.destroyed);
    await turns(2);
    return { status: socket.written.slice(9, 12), served: socket.served };
  };
  const request = joined(
    fc.constantFrom('CONNECT a.invalid:443', 'CONNECT [2001:db8::1]:80', 'GET http://a.invalid/b?c', 'GET /'),
    fc.constant(' HTTP/1.1\r\nHost: a.invalid\r\nProxy-Authorization: Basic LOGIN\r\nConnection: keep-alive\r\n\r\n'),
    payload,
  );
  const statuses = new Set();
  await fc.assert(
    fc.asyncProperty(sometimesMutated(request, TOKENS), chunkSizes, async (text, sizes) => {
      const { status, served } = await send(text, [Infinity]);
      statuses.add(status);
      expect(await send(text, sizes)).toEqual({ status, served });
      if (!served) return;
      const end = text.indexOf('\r\n\r\n') + 4;
      const rest = text.slice(end).replaceAll('LOGIN', login);
      expect(text.slice(0, end)).toMatch(/proxy-authorization: *basic +LOGIN\s/i);
      expect(served.port).toBeLessThan(65_536);
      if (text.startsWith('CONNECT ')) expect(served.sent).toBe(rest);
      else expect(served.sent.endsWith(`\r\nConnection: close\r\n\r\n${rest}`)).toBe(true);
    }),
    runs(150),
  );
  expect(statuses).toEqual(new Set(['', '200', '400', '407']));
});
