import { once } from 'node:events';
import { readdirSync, readlinkSync } from 'node:fs';
import { connect } from 'node:net';
import { describe, expect, test, vi } from 'vitest';
import { makeSkill, SCRIPTED, startRunner, WAIT } from '../kinds/harness.js';
import { skill as skillFiles } from '../support/project.js';
import { PYTHON, scriptedPython } from '../support/python.js';
import { startYard } from '../support/yard.js';
import { startEcho, startTcp } from './servers.js';

/** `ask` sends a byte on a new connection, and reads until that ends. `held` counts the TCP sockets of the process. */
const GUESTS = {
  Node: {
    files: SCRIPTED,
    ask: (port) => `const socket = require('net').connect(${port}); socket.write('?');
      const reply = await require('stream/consumers').text(socket);
      if (!reply.endsWith('.')) throw new Error('no whole reply');
      return reply;`,
    held: (port) => `await require('events').once(require('net').connect(${port}), 'connect');
      return process._getActiveHandles().filter((each) => each._handle?.constructor.name === 'TCP').length;`,
  },
  Python: {
    files: { 'main.py': scriptedPython() },
    ask: (port) => `import socket
connection = socket.create_connection(("localhost", ${port}))
connection.sendall(b"?")
reply = connection.makefile().read()
assert reply.endswith("."), "no whole reply"
return reply`,
    held: (port) => `import _socket, contextlib, socket
connection, count = socket.create_connection(("localhost", ${port})), 0
for descriptor in range(64):
    with contextlib.suppress(OSError):
        found = _socket.socket(fileno=descriptor)
        count += found.family == socket.AF_INET
        found.detach()
return count`,
  },
};

const online = (files, { host }, timeout_ms = 10_000) =>
  makeSkill(files, { kind: 'code', hosts: [host], network_policy: { timeout_ms } });
const takesSockets = (pid) => readlinkSync(`/proc/${pid}/fd/4`).startsWith('socket:');

describe.runIf(process.platform === 'linux')('sockets that are handed over', () => {
  for (const [name, { files, ask, held }] of Object.entries(GUESTS)) {
    describe.runIf(name === 'Node' || PYTHON)(name, () => {
      test('the skill holds the socket, and a request is lost only if no reply came', async () => {
        let answer = () => {};
        const mock = await startTcp((socket) => socket.once('data', () => answer(socket)));
        const { run } = startRunner();
        const skill = online(files, mock);
        expect(await run(skill, { code: held(mock.port) })).toEqual({ output: 1 });
        const failure = async (given) => {
          answer = given;
          const { message, details } = (await run(skill, { code: ask(mock.port) })).error;
          return [message, details?.connection];
        };
        expect(await failure((socket) => socket.end())).toEqual([expect.stringContaining('no whole reply'), 'lost']);
        expect(await failure((socket) => socket.resetAndDestroy())).toEqual([
          expect.stringContaining(`read ECONNRESET localhost:${mock.port}`),
          'lost',
        ]);
        expect(await failure((socket) => socket.end('no'))).toEqual([expect.any(String), undefined]);
      });

      test('a slow reply is no silence, and silence ends the connection', async () => {
        let connections = 0;
        const mock = await startTcp(async (socket) => {
          if (++connections > 1) return socket.resume();
          for (let sent = 0; sent < 30; sent++) await new Promise((done) => setTimeout(done, 40, socket.write('.')));
          socket.end();
        });
        const { run } = startRunner();
        const skill = online(files, mock, 800);
        expect(await run(skill, { code: ask(mock.port) })).toEqual({ output: '.'.repeat(30) });
        const { error } = await run(skill, { code: ask(mock.port) });
        expect(error).toMatchObject({
          message: expect.stringContaining('was silent for 800 ms'),
          details: { connection: 'lost' },
        });
        await vi.waitUntil(() => mock.sockets[1].readableEnded, WAIT);
      });
    });
  }

  describe.runIf(PYTHON)('a server that breaks off an upload from Python', () => {
    async function upload(serve, times) {
      const mock = await startTcp(serve);
      const code = `import contextlib, socket
replies = []
for _ in range(${times}):
    with socket.create_connection(("localhost", ${mock.port})) as connection:
        with contextlib.suppress(ConnectionError):
            while True:
                connection.sendall(bytes(1_000_000))
        replies.append(connection.recv(2).decode())
return replies`;
      const result = await startRunner().run(online(GUESTS.Python.files, mock), { code });
      expect(result).toEqual({ output: Array(times).fill('no') });
    }

    test('has its reply read', () =>
      upload((socket) => {
        socket.on('data', () => socket.bytesRead > 500_000 && socket.write('no', () => socket.destroy()));
      }, 30));

    test('ends the write, though its reply is too large to be delivered meanwhile', () =>
      upload((socket) => socket.write('no'.repeat(150_000), () => setTimeout(() => socket.destroy(), 200)), 1));
  });

  test('a request is lost though the skill was blocked from writing it until after the timeout', async () => {
    const mock = await startTcp((socket) => socket.resume());
    const code = `const socket = require('net').connect(${mock.port});
      await require('events').once(socket, 'connect');
      socket.write('?');
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000);
      await require('events').once(socket, 'data');`;
    const { error } = await startRunner().run(online(SCRIPTED, mock, 600), { code });
    expect(error).toMatchObject({ message: expect.stringContaining('was silent'), details: { connection: 'lost' } });
  });

  test('what the kernel sends again to a far side that has vanished is no traffic', async () => {
    const { addressOf, syscall, words } = await import('../../src/sandbox/launcher/kernel.js');
    const { openHandover } = await import('../../src/sandbox/confine/handover.js');
    const { close, socketPair } = await import('../../src/sandbox/programs/descriptors.js');
    const mock = await startTcp(() => {});
    const socket = connect(mock.port, '127.0.0.1');
    await vi.waitUntil(() => mock.sockets.length === 1 && !socket.connecting, WAIT);
    // SO_ATTACH_FILTER, with one instruction that drops every packet for the mock's socket.
    const dropAll = Buffer.concat([words(6), Buffer.alloc(8192)]);
    syscall('setsockopt', mock.sockets[0]._handle.fd, 1, 26, words(1, addressOf(dropAll)), 16);
    await new Promise((done) => socket.write('?', done));
    const pair = socketPair(1);
    const held = openHandover({ _handle: { fd: pair[0] } }).give(socket);
    await new Promise((done) => setTimeout(done, 1000));
    const answers = [held.msUntilSilent(900), held.msUntilSilent(900)];
    held.close();
    pair.forEach(close);
    expect(answers).toContain(0);
  });

  test('the host ends a connection that a skill gives up and keeps', async () => {
    const mock = await startTcp((socket) => socket.resume());
    const code = `await require('events').once(require('net').connect(${mock.port}), 'connect');
      require('fs').writeSync(3, '{"jsonrpc":"2.0","method":"net.close","params":{"id":1}}\\n');
      const kept = process._getActiveHandles().find((each) => each._handle?.constructor.name === 'TCP');
      await require('events').once(kept, 'end');
      return new Promise((resolve) => kept.write('late', (error) => resolve(error?.code)));`;
    expect(await startRunner().run(online(SCRIPTED, mock), { code })).toEqual({ output: 'EPIPE' });
  });

  test('more connections at once than the queue holds all work, and leave nothing in the host', async () => {
    const mock = await startEcho();
    const code = `const sockets = Array.from({ length: 200 }, () => require('net').connect(${mock.port}));
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500);
      return Promise.all(sockets.map((socket, index) => require('stream/consumers').text(socket.end(String(index)))));`;
    const { run } = startRunner();
    const skill = online(SCRIPTED, mock);
    await run(skill);
    const descriptors = () => readdirSync('/proc/self/fd').length;
    const before = descriptors();
    expect((await run(skill, { code })).output).toEqual(Array.from({ length: 200 }, (_, index) => String(index)));
    await vi.waitUntil(() => descriptors() <= before, WAIT);
  });

  test('spares fit the skills, and one without hosts never gets a process that takes sockets', async () => {
    const mock = await startEcho();
    const { runner, run, alive } = startRunner({ keepSpares: true });
    const [withHosts, without] = [online(SCRIPTED, mock), makeSkill(SCRIPTED, { id: 'offline' })];
    await vi.waitUntil(() => alive().length === 2, WAIT);
    const ended = alive().map((child) => once(child, 'exit'));
    runner.retain(new Set([withHosts]));
    await Promise.all(ended);
    await vi.waitUntil(() => alive().length === 2, WAIT);
    const spares = alive().map(({ pid }) => pid);
    const pids = [(await run(without)).output, (await run(withHosts)).output];
    expect(pids.map((pid) => [spares.includes(pid), takesSockets(pid)])).toEqual([
      [false, false],
      [true, true],
    ]);
  });

  test("a project's first call gets them", async () => {
    const mock = await startEcho();
    const code = `module.exports = async () => { ${GUESTS.Node.held(mock.port)} };`;
    const { yard } = await startYard(skillFiles('first', code, { network_policy: { allowed_hosts: [mock.host] } }));
    expect(await yard.call('first', {})).toMatchObject({ output: 1 });
  });
});
