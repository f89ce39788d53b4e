import { spawn } from 'node:child_process';
import dns from 'node:dns/promises';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { syncBuiltinESMExports } from 'node:module';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { CHUNK_BYTES, WINDOW_CHUNKS } from '../../src/core/network-messages.js';
import { createTunnel } from '../../src/egress/tunnel.js';
import { listen, startEcho, startTcp } from './servers.js';

// The name server is a mock too, so that no query leaves this machine.
const lookup = vi.spyOn(dns, 'lookup').mockImplementation(() => {});
syncBuiltinESMExports();
afterEach(() => vi.unstubAllEnvs());

function serveNames(names) {
  lookup.mockReset().mockImplementation(async (name) => {
    if (!names[name]) throw Object.assign(new Error('no such name'), { code: 'ENOTFOUND' });
    return names[name].map((address) => ({ address }));
  });
}

/** Plays the guest. Call 1 is live until the test takes it out of `live`. */
function openTunnel(allowedHosts, timeoutMs = 10_000) {
  const [sent, refused, live] = [[], [], new Set([1])];
  const tunnel = createTunnel({
    allowedHosts,
    timeoutMs,
    notify: (method, params) => sent.push({ method, ...params }),
    isLive: (call) => (call === undefined ? live.size > 0 : live.has(call)),
    onRefused: (host, call) => refused.push([host, call]),
  });
  onTestFinished(() => tunnel.close());
  const all = (id, method) => sent.filter((message) => message.id === id && (!method || message.method === method));
  const first = (id, method) => vi.waitUntil(() => all(id, method)[0], { interval: 2, timeout: 20_000 });
  let lastId = 0;
  const ask = (method, params) => {
    tunnel.receive(method, { id: ++lastId, call: 1, ...params });
    return first(lastId);
  };
  const connect = (host, port, more) => ask('net.connect', { host, port, ...more });
  const write = (id, data) => tunnel.receive('net.data', { id, call: 1, data: Buffer.from(data).toString('base64') });
  return { ...tunnel, sent, refused, live, all, first, ask, connect, write };
}

describe('deciding', () => {
  test('an unlisted name is refused and never looked up', async () => {
    serveNames({});
    const guest = openTunnel(['listed.test']);
    expect((await guest.connect('Other.test', 443)).error.message).toContain('other.test:443');
    expect((await guest.ask('net.lookup', { host: 'other.test' })).error.code).toBe('NETWORK_DENIED');
    expect(guest.refused).toEqual([
      ['other.test:443', 1],
      ['other.test', 1],
    ]);
    expect(lookup).not.toHaveBeenCalled();
  });

  test('a listed name that leads to loopback is refused', async () => {
    const echo = await startEcho();
    serveNames({ 'app.test': ['127.0.0.1'] });
    const guest = openTunnel(['app.test']);
    expect((await guest.connect('app.test', echo.port)).error.message).toContain('loopback');
    expect((await guest.ask('net.lookup', { host: 'app.test' })).error.code).toBe('NETWORK_DENIED');
    expect(echo.sockets).toHaveLength(0);
  });

  test('the next address is tried when one refuses', async () => {
    const echo = await startEcho();
    serveNames({ 'app.test': ['::1', '127.0.0.1'] });
    const guest = openTunnel(['app.test', 'localhost']);
    expect(await guest.connect('app.test', echo.port)).toMatchObject({ method: 'net.connected', address: '127.0.0.1' });
  });

  test('an ended call connects only while another is live', async () => {
    const echo = await startEcho();
    const guest = openTunnel([echo.host]);
    expect((await guest.connect('127.0.0.1', echo.port, { call: 9 })).method).toBe('net.connected');
    guest.live.clear();
    expect((await guest.connect('127.0.0.1', echo.port)).error.message).toContain('no call is running');
    expect((await guest.ask('net.lookup', { host: 'localhost' })).error.code).toBe('NETWORK_DENIED');
  });

  test('connections and lookups are capped', async () => {
    lookup.mockReset().mockReturnValue(new Promise(() => {}));
    const guest = openTunnel(['*.app.test']);
    for (let id = 1; id <= 257; id++) guest.receive('net.connect', { id, host: 'slow.app.test', port: 1, call: 1 });
    expect(guest.sent).toMatchObject([{ id: 257, error: { code: 'EMFILE' } }]);
    await vi.waitUntil(() => lookup.mock.calls.length === 1, 20_000);
    for (let id = 300; id < 332; id++) guest.receive('net.lookup', { id, host: `${id}.app.test`, call: 1 });
    expect((await guest.first(331)).error.code).toBe('EAI_AGAIN');
    expect(lookup).toHaveBeenCalledTimes(32);
  });
});

describe('a guest that breaks the protocol', () => {
  test.each([
    ['net.connect', null],
    ['net.connect', { id: 2, host: 7, port: 1 }],
    ['net.connect', { id: 2, host: 'a', port: 65_536 }],
    ['net.connect', { id: 1, host: 'a', port: 1 }],
    ['net.lookup', { id: 2, host: 'a', call: '1' }],
    ['net.data', { id: 1, data: '!!!!' }],
    ['net.data', { id: 1, data: 'A'.repeat(2 * CHUNK_BYTES) }],
    ['net.data', { id: 5, data: '' }],
    ['net.ack', { id: 1 }],
    ['net.pong', { token: 'guess' }],
    ['net.listen', { id: 1 }],
    ['net.sent', { id: 1 }],
    ['net.ended', { id: 1 }],
    ['net.ended', { id: 1, code: 'any text' }],
  ])('is caught: %s (%#)', async (method, params) => {
    const echo = await startEcho();
    const guest = openTunnel([echo.host]);
    await guest.connect('127.0.0.1', echo.port);
    expect(() => guest.receive(method, params)).toThrow(/no valid|again|never opened|not sent|not handed over/);
  });

  test('may not keep asking without reading the answers', () => {
    lookup.mockReset().mockReturnValue(new Promise(() => {}));
    const guest = openTunnel(['app.test']);
    let id = 0;
    const flood = (count) => {
      for (let sent = 0; sent < count; sent++) guest.receive('net.connect', { id: ++id, host: 'app.test', port: 1 });
    };
    flood(150_000);
    for (const { method, token } of guest.sent.splice(0))
      if (method === 'net.ping') guest.receive('net.pong', { token });
    flood(150_000);
    expect(() => flood(60_000)).toThrow('not being read');
  });

  test('may not write past the window or after its end', async () => {
    const echo = await startEcho();
    const guest = openTunnel([echo.host]);
    await Promise.all([guest.connect('127.0.0.1', echo.port), guest.connect('127.0.0.1', echo.port)]);
    for (let count = 0; count < WINDOW_CHUNKS; count++) guest.write(1, 'x');
    expect(() => guest.write(1, 'x')).toThrow('window');
    guest.receive('net.end', { id: 2 });
    expect(() => guest.write(2, 'x')).toThrow('not open');
  });
});

describe('timeouts', () => {
  test('connecting includes the lookup', async () => {
    lookup.mockReset().mockReturnValue(new Promise(() => {}));
    const { error } = await openTunnel(['app.test'], 20).connect('app.test', 443);
    expect(error).toMatchObject({ code: 'ETIMEDOUT', message: expect.stringContaining('network_policy.timeout_ms') });
  });

  test('silence counts for neither an ended call nor a guest that is not reading', async () => {
    const quiet = await startTcp(() => {});
    const flood = await startTcp((socket) => socket.write(Buffer.alloc(4 * WINDOW_CHUNKS * CHUNK_BYTES)));
    const guest = openTunnel([quiet.host, flood.host], 500);
    guest.live.add(2);
    await guest.connect('127.0.0.1', quiet.port, { call: 2 });
    guest.live.delete(2);
    await guest.connect('127.0.0.1', flood.port);
    await vi.waitUntil(() => guest.all(2, 'net.data').length >= WINDOW_CHUNKS, 20_000);
    await guest.connect('127.0.0.1', quiet.port);

    expect(await guest.first(3, 'net.closed')).toMatchObject({ silent: true, error: { code: 'ETIMEDOUT' } });
    expect([...guest.all(1, 'net.closed'), ...guest.all(2, 'net.closed')]).toEqual([]);
    expect(guest.all(2, 'net.data')).toHaveLength(WINDOW_CHUNKS);
    guest.write(1, 'anyone there?');
    expect((await guest.first(1, 'net.closed')).error.code).toBe('ETIMEDOUT');
  });
});

describe('through a proxy', () => {
  /** It forwards nothing: it notes what it was asked for, then plays the far side itself. */
  async function startProxy(statusFor = () => 200) {
    const asked = [];
    const server = createServer().on('connect', ({ url, headers }, socket) => {
      asked.push({ url, authorization: headers['proxy-authorization'] });
      socket.write(`HTTP/1.1 ${statusFor(url)} Mock\r\n\r\nhello`);
      socket.pipe(socket);
    });
    const { host } = await listen(server);
    vi.stubEnv('https_proxy', `http://me:hunter%402@${host}`);
    for (const name of ['no_proxy', 'NO_PROXY']) vi.stubEnv(name, '');
    return { asked, urls: () => asked.map(({ url }) => url) };
  }

  test('it is given the checked address and the credentials, and the guest neither URL nor password', async () => {
    const proxy = await startProxy();
    serveNames({ 'api.app.test': ['203.0.113.7'] });
    const guest = openTunnel(['*.app.test']);
    await guest.connect('api.app.test', 443);
    guest.write(1, ' again');
    guest.receive('net.end', { id: 1 });
    await guest.first(1, 'net.end');
    expect(
      guest
        .all(1, 'net.data')
        .map(({ data }) => atob(data))
        .join(''),
    ).toBe('hello again');
    expect(proxy.asked).toEqual([{ url: '203.0.113.7:443', authorization: `Basic ${btoa('me:hunter@2')}` }]);
    expect(JSON.stringify(guest.sent)).not.toMatch(/hunter|127\.0\.0\.1/);
  });

  test('it is no way round the rules', async () => {
    const proxy = await startProxy();
    serveNames({ 'inner.app.test': ['10.0.0.1'] });
    const guest = openTunnel(['*.app.test']);
    for (const host of ['unlisted.test', 'inner.app.test', 'unresolved.app.test', '203.0.113.7']) {
      expect((await guest.connect(host, 443)).error.code).toBe('NETWORK_DENIED');
    }
    expect(proxy.asked).toEqual([]);
  });

  test('only an exact name goes by name, when it does not resolve here or the proxy insists', async () => {
    const proxy = await startProxy((url) => (url.startsWith('203.') ? 403 : 200));
    serveNames({ 'known.test': ['203.0.113.7'], 'api.app.test': ['203.0.113.8'] });
    const guest = openTunnel(['outside.test', 'known.test', '*.app.test']);
    expect((await guest.connect('outside.test', 443)).method).toBe('net.connected');
    expect((await guest.connect('known.test', 443)).method).toBe('net.connected');
    expect((await guest.connect('api.app.test', 443)).error.code).toBe('EPROXY');
    expect(proxy.urls()).toEqual(['outside.test:443', '203.0.113.7:443', 'known.test:443', '203.0.113.8:443']);
  });

  test('an address that a lookup gave stands for its name', async () => {
    await startProxy();
    serveNames({ 'app.test': ['203.0.113.7'] });
    const guest = openTunnel(['app.test:443']);
    expect((await guest.ask('net.lookup', { host: 'app.test' })).addresses).toEqual(['203.0.113.7']);
    expect((await guest.connect('203.0.113.7', 443)).method).toBe('net.connected');
    expect((await guest.connect('203.0.113.7', 444)).error.code).toBe('NETWORK_DENIED');
  });

  test('a wrong password is explained without being shown', async () => {
    await startProxy(() => 407);
    serveNames({});
    const { error } = await openTunnel(['app.test']).connect('app.test', 443);
    expect(error.message).toMatch(/407.*password/);
    expect(error.message).not.toContain('hunter');
  });
});

test('closing the tunnel closes its connections', async () => {
  const echo = await startEcho();
  const guest = openTunnel([echo.host]);
  await guest.connect('127.0.0.1', echo.port);
  const socket = await vi.waitUntil(() => echo.sockets[0]);
  guest.close();
  await once(socket, 'close');
  expect(guest.sent).toHaveLength(1);
});

test('an open connection does not keep the host alive', async () => {
  const echo = await startEcho();
  const script = `
    const { createTunnel } = await import('${new URL('../../dist/egress/tunnel.js', import.meta.url).href}');
    createTunnel({ allowedHosts: ['${echo.host}'], timeoutMs: 1e6, isLive: () => true, notify: (method) => console.log(method) })
      .receive('net.connect', { id: 1, host: '127.0.0.1', port: ${echo.port} });`;
  const child = spawn(process.execPath, ['--input-type=module', '-e', script]);
  onTestFinished(() => child.kill());
  const [printed] = await Promise.all([child.stdout.toArray(), once(child, 'close')]);
  expect([printed.join(''), child.exitCode]).toEqual(['net.connected\n', 0]);
});
