import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { readQuery } from '../../../src/sandbox/programs/dns.js';
import { listen, startEcho, startTcp } from '../../egress/servers.js';
import { inEachMode, installed, PYTHON } from './hosts.js';

/** The address is kept for documentation. It is only ever looked up, or named to a mock proxy. */
const NAMED = { allowed: ['api.test:443'], names: { 'api.test': ['203.0.113.7'], 'other.test': ['203.0.113.8'] } };
const GO = ['/usr/local/go/bin/go', '/usr/bin/go'].find((path) => existsSync(path));

function python(code) {
  return [PYTHON, '-uc', `import errno, os, select, socket, sys, time\n${code}`];
}

function startWeb(text) {
  return listen(createServer((_, response) => response.end(text)));
}

/** A port on which a connection is never answered, since its backlog is full. */
async function startStalled() {
  const code = `s = socket.create_server(('127.0.0.1', 0), backlog=0); c = socket.create_connection(s.getsockname())
print(s.getsockname()[1]); sys.stdin.read()`;
  const server = spawn(PYTHON, python(code).slice(1));
  onTestFinished(() => void server.kill());
  return Number((await once(server.stdout, 'data'))[0]);
}

test('a DNS message of any content is read or refused, and never throws', () => {
  const header = Buffer.from('000101000001000000000000', 'hex');
  const property = fc.property(fc.uint8Array({ max: 4, maxLength: 40 }), (body) => {
    const reply = readQuery(Buffer.concat([header, body]))?.answer(0, ['192.0.2.1', '2001:db8::1']);
    return reply === undefined || reply.readUInt16BE(0) === 1;
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

inEachMode((host) => {
  async function expectResolves(command, options) {
    const script = `${command} api.test; ${command} other.test 2>/dev/null || echo refused`;
    const { stdout, failures, lookups } = await host.run(script, { ...NAMED, ...options });
    expect(stdout).toMatch(/^203\.0\.113\.7\b[^]*refused\n$/);
    expect(failures[0]).toMatchObject({ target: 'other.test', code: 'NETWORK_DENIED' });
    expect(new Set(lookups)).toEqual(new Set(['api.test']));
  }

  test('glibc resolves listed names alone, over UDP and TCP', async () => {
    await expectResolves('getent ahosts');
    await expectResolves('RES_OPTIONS=use-vc getent ahosts');
  });

  test('c-ares resolves listed names alone', async () => {
    const files = { 'ask.cjs': 'require("dns").promises.resolve4(process.argv[2]).then(([one]) => console.log(one))' };
    await expectResolves('node ask.cjs', { files, places: [host.nodePlace] });
  });

  test.skipIf(!installed('musl-gcc'))('musl resolves listed names alone', async () => {
    const folder = host.folder({
      'ask.c': `#include <arpa/inet.h>\n#include <netdb.h>\n#include <stdio.h>
        int main(int count, char **words) {
          struct hostent *found = gethostbyname(words[1]);
          return !found || puts(inet_ntoa(*(struct in_addr *)found->h_addr_list[0])) < 0;
        }`,
    });
    execFileSync('musl-gcc', ['-static', 'ask.c', '-o', 'ask'], { cwd: folder });
    await expectResolves('./ask', { folder });
  });

  test.skipIf(!GO)('Go resolves listed names alone', async () => {
    const folder = host.folder({
      'ask.go': `package main\nimport ("net"; "os")
        func main() { found, _ := net.LookupHost(os.Args[1]); os.Stdout.WriteString(found[0] + "\\n") }`,
    });
    execFileSync(GO, ['build', 'ask.go'], { cwd: folder, env: { ...process.env, CGO_ENABLED: '0' } });
    await expectResolves('./ask', { folder });
  });

  test('a refusal names the host and port to add', async () => {
    const code = `try: socket.create_connection(('api.test', 8443))\nexcept PermissionError: print('refused')`;
    const { stdout, failures } = await host.run(python(code), NAMED);
    expect(stdout).toBe('refused\n');
    const message = expect.stringMatching(/api\.test:8443.*allowed_hosts/);
    expect(failures).toEqual([{ target: 'api.test:8443', code: 'NETWORK_DENIED', message }]);
  });

  test('an address that was told stays good after the name has given another', async () => {
    const proxy = await listen(createServer().on('connect', (_, socket) => socket.end('HTTP/1.1 200 OK\r\n\r\nhi')));
    const code = `first, second = (socket.gethostbyname('api.test') for _ in range(2))
print(first, second, socket.create_connection((first, 443)).recv(2))`;
    const options = { ...NAMED, names: { 'api.test': ['203.0.113.7', '203.0.113.9'] }, proxy: `http://${proxy.host}` };
    expect(await host.output(python(code), options)).toBe("203.0.113.7 203.0.113.9 b'hi'");
  });

  test('nothing connects while no call is running', async () => {
    const echo = await startEcho();
    const { failures } = await host.run(`echo >/dev/tcp/127.0.0.1/${echo.port}`, { allowed: [echo.host], live: false });
    expect(failures).toMatchObject([{ message: expect.stringContaining('no call is running') }]);
    expect(echo.sockets).toEqual([]);
  });

  test('a socket keeps its options, copies and polls, and tells how its connection went', async () => {
    const [echo, closed] = [await startEcho(), await startTcp()];
    await once(closed.server.close(), 'close');
    const code = `
for bound in False, True:
  s = socket.socket(); s.setsockopt(6, socket.TCP_KEEPIDLE, 77)
  if bound: s.bind(('', 0))
  s.connect(('127.0.0.1', ${echo.port})); print(s.getsockopt(6, socket.TCP_KEEPIDLE), os.get_blocking(s.fileno()), s.get_inheritable())
s = socket.socket(); s.setblocking(False); copy = s.dup(); poll = select.epoll(); poll.register(s, select.EPOLLIN)
s.connect_ex(('127.0.0.1', ${echo.port})); select.select([], [s], []); copy.send(b'hi'); poll.poll()
print(s.recv(2), errno.errorcode[s.connect_ex(('127.0.0.1', ${echo.port}))])
print(errno.errorcode[socket.socket().connect_ex(('127.0.0.1', ${closed.port}))])`;
    const printed = await host.output(python(code), { allowed: [echo.host, closed.host] });
    expect(printed).toBe("77 True False\n77 True False\nb'hi' EISCONN\nECONNREFUSED");
  });

  test('a slow connection holds up neither its own process nor another tree', async () => {
    const [port, echo] = [await startStalled(), await startEcho()];
    const allowed = [`127.0.0.1:${port}`, echo.host];
    const code = `s = socket.socket(); s.setblocking(False)
print(*(errno.errorcode[s.connect_ex(('127.0.0.1', ${port}))] for _ in range(2)))
print(errno.errorcode[socket.socket().connect_ex(('127.0.0.1', ${port}))])`;
    const slow = host.start(python(code), { allowed });
    await slow.printed(/EINPROGRESS EALREADY/);
    expect(await host.output(`exec 3<>/dev/tcp/127.0.0.1/${echo.port}; echo quick >&3; head -1 <&3`, { allowed })).toBe(
      'quick',
    );
    await slow.ask('end');
    expect((await slow.ended).stdout).not.toContain('ETIMEDOUT');
    expect(await host.output(python(code), { allowed, timeoutMs: 50 })).toContain('ETIMEDOUT');
  });

  test("the operator's proxy is asked for the checked address, or for an exact name that only it resolves", async () => {
    const asked = [];
    const proxy = await listen(
      createServer().on('connect', ({ url }, socket) => {
        asked.push(url);
        socket.write('HTTP/1.1 200 OK\r\n\r\nfirst ');
        socket.pipe(socket);
      }),
    );
    const code = `for name in 'api.test', 'far.test', 'a.wild.test':
  try:
    s = socket.create_connection((name, 443)); s.send(b'second'); s.shutdown(socket.SHUT_WR); print(s.makefile().read())
  except OSError: print('refused')`;
    const allowed = ['api.test', 'far.test', '*.wild.test'];
    const { stdout, failures } = await host.run(python(code), { ...NAMED, allowed, proxy: `http://${proxy.host}` });
    expect(stdout).toBe('first second\nfirst second\nrefused\n');
    expect(asked).toEqual(['203.0.113.7:443', 'far.test:443']);
    expect(failures).toMatchObject([{ target: 'a.wild.test:443', code: 'NETWORK_DENIED' }]);
  });

  test.skipIf(!installed('curl'))(
    'the host can take the place of an allowed server, on its listed port alone',
    async () => {
      const script = 'curl -sS http://api.test:443; curl -s http://api.test:444 || echo ", refused"';
      const { stdout, lookups } = await host.run(script, { ...NAMED, intercepted: 'api.test' });
      expect(stdout).toBe('the host, for api.test:443, refused\n');
      expect(lookups).toEqual([]);
    },
  );

  test('a skill without programs can use the same connections', async () => {
    const [web, other] = [await startWeb('direct'), await startWeb('unlisted')];
    const folder = host.folder({
      'package.json': '{}',
      'main.cjs': `const get = (port) => fetch('http://localhost:' + port).then((r) => r.text(), () => 'refused');
        Promise.all([get(${web.port}), get(${other.port})]).then((texts) =>
          console.log(...texts, require('child_process').spawnSync('/bin/true').error.code));`,
    });
    const options = { folder, script: join(folder, 'main.cjs'), allowed: [`localhost:${web.port}`] };
    expect(await host.output([], options)).toBe('direct refused EPERM');
  });

  test('a server can bind one port in both families', async () => {
    const code = `four = socket.create_server(('', 0)); port = four.getsockname()[1]
six = socket.create_server(('::', port), family=socket.AF_INET6); four.close()
socket.create_connection(('::1', port)).send(b'x'); print(six.accept()[0].recv(1))`;
    expect(await host.output(python(code))).toBe("b'x'");
  });

  test('a port that a tree has given up does not lead it to a server that listens on every address', async () => {
    const code = `s = socket.create_server(('', 0)); port = s.getsockname()[1]; s.close(); print(port); input()
try: socket.create_connection(('127.0.0.1', port), timeout=0.3)
except OSError: print('unreached')`;
    const tree = host.start(python(code));
    const [port] = await tree.printed(/\d+(?=\n)/);
    const server = createServer().listen(Number(port), '0.0.0.0');
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    tree.write('\n');
    expect((await tree.ended).stdout).toContain('unreached');
  });

  test('Unix sockets work within a tree, under any name, and stay in its folder', async () => {
    const outside = host.folder();
    const code = `for name in 'own', '${outside}/mapped', '${outside}/mapped', '\\0abstract':
  with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as client:
    server.bind(name); server.listen(); client.connect(name); client.send(b'x'); print(server.accept()[0].recv(1).decode(), end='')`;
    expect(await host.output(python(code))).toBe('xxxx');
    expect(readdirSync(outside)).toEqual([]);
  });

  test.skipIf(!installed('curl'))("a tree's server is reached by that tree alone", async () => {
    const serve = `const server = require('http').createServer((_, response) => response.end('mine'));
      server.listen(0, () => console.log(server.address().address.replace('::ffff:', ''), server.address().port));`;
    const script = `node serve.cjs | { read address port; curl -sS localhost:$port "[::1]:$port"; echo " $address $port"; }`;
    const tree = host.start(script, { files: { 'serve.cjs': serve }, places: [host.nodePlace] });
    const [, address, port] = await tree.printed(/^minemine (\S+) (\d+)\n/);

    const stranger = connect({ host: address, port, timeout: 300 });
    expect(await Promise.race(['connect', 'timeout'].map((event) => once(stranger, event).then(() => event)))).toBe(
      'timeout',
    );
    stranger.destroy();
    const rival = await host.run(`curl -sm 0.3 ${address}:${port}`, { allowed: [`${address}:${port}`] });
    expect(rival).toMatchObject({ status: 28, stdout: '' });
    const code = `socket.create_server(('127.0.0.1', ${port})).close(); print(errno.errorcode[socket.socket().connect_ex(('127.0.0.1', ${port}))])
s = socket.socket(); s.bind(('', 0)); free = s.getsockname()[1]; s.close(); s = socket.socket(); s.bind(('', free))`;
    expect(await host.output(python(code))).toBe('ECONNREFUSED');
    await tree.ask('end');
  });
});
