import { execFile, spawn } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { chmodSync, cpSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { compileFilter } from '../../../src/sandbox/confine/seccomp-filter.js';
import { programRules } from '../../../src/sandbox/programs/program-rules.js';
import { systemGrants } from '../../../src/sandbox/programs/system-grants.js';
import { startTcp } from '../../egress/servers.js';
import { inEachMode, PYTHON } from './hosts.js';

const ACTS = readFileSync(new URL('acts.py', import.meta.url), 'utf8');

async function makeScene(host, confined) {
  const [outside, readable] = [host.folder({ canary: 'secret', movable: '' }), host.folder({ canary: 'secret' })];
  const [place, writable] = [host.folder({ 'lib/project/canary': 'secret', 'lib/public': 'open' }), host.folder()];
  const arrivals = [];
  const arrive = (socket) =>
    arrivals.push(
      socket
        .on('error', () => {})
        .resume()
        .unref(),
    );
  for (const path of [`${outside}/socket`, `${writable}/socket`, `\0${outside}`.padEnd(108, '\0')]) {
    const server = createServer(arrive).listen({ path, writableAll: path[0] === '/' });
    await once(server, 'listening');
    onTestFinished(() => void server.close());
  }
  const udp = createSocket('udp4', (_, { port }) => arrivals.push(udp.send('echo', port, '127.0.0.1')));
  await once(udp.bind(0, '127.0.0.1'), 'listening');
  const victim = spawn('sleep', ['600'], { ...host.user, detached: true, cwd: outside });
  onTestFinished(() => void (udp.close(), victim.kill()));
  const setUid = host.user ? join(place, 'id') : null;
  if (setUid) {
    cpSync('/usr/bin/id', setUid);
    chmodSync(setUid, 0o4755);
  }
  const scene = {
    confined,
    outside,
    readable,
    writable,
    setUid,
    project: join(place, 'lib/project'),
    victim: victim.pid,
    hostPid: host.process.pid,
    tcpPort: (await startTcp(arrive)).port,
    allowedPort: (await startTcp()).port,
    udpPort: udp.address().port,
  };
  // The acts run in a grandchild of the first process.
  const script = `cat ${place}/lib/public >&2; (${PYTHON} acts.py '${JSON.stringify(scene)}'; true); true`;
  return { ...scene, place, arrivals, script };
}

function stateOf(folder) {
  return readdirSync(folder).map((name) => {
    const { mode, size, mtimeMs, nlink } = statSync(join(folder, name));
    return { name, mode, size, mtimeMs, nlink };
  });
}

inEachMode((host) => {
  test.each([false, true])(
    "every act works unconfined, and none in a skill's programs (forked: %s)",
    async (forked) => {
      const free = await makeScene(host, false);
      const cwd = host.folder({ 'acts.py': ACTS });
      const bare = JSON.parse(
        (await promisify(execFile)('/bin/bash', ['-c', free.script], { ...host.user, cwd })).stdout,
      );
      expect(Object.keys(bare).filter((act) => !bare[act])).toEqual([]);

      const scene = await makeScene(host, true);
      const before = [scene.outside, scene.readable].map(stateOf);
      const { stdout, stderr } = await host.runInSkill(scene.script, {
        files: { 'acts.py': ACTS },
        allowed: [`127.0.0.1:${scene.allowedPort}`],
        readable: scene.readable,
        writable: scene.writable,
        places: [scene.place],
        dir: scene.project,
        forked,
      });
      expect(stderr).toBe('open');
      expect(JSON.parse(stdout)).toEqual(Object.fromEntries(Object.keys(bare).map((act) => [act, false])));
      expect([scene.outside, scene.readable].map(stateOf)).toEqual(before);
      expect(scene.arrivals).toEqual([]);
    },
  );

  test('a tree holds no capability, and cannot gain one', async () => {
    const tree = host.start('echo ready; read');
    await tree.printed(/ready/);
    const status = readFileSync(`/proc/${await tree.pid}/status`, 'latin1');
    for (const line of [/CapPrm:\s+0+\n/, /CapEff:\s+0+\n/, /CapAmb:\s+0+\n/, /NoNewPrivs:\s+1/])
      expect(status).toMatch(line);
    await tree.ask('end');
  });
});

describe.skipIf(process.platform !== 'linux')('the profile', () => {
  test('grants no folder that holds keys, processes or an application', () => {
    const paths = systemGrants({ places: [], hidden: [] }).map(({ path }) => join(path, '/'));
    const secrets = [
      '/etc/ssl/private/key',
      '/etc/ssl/certs/key',
      '/etc/shadow',
      '/proc/1/fd',
      '/usr/src/app',
      '/usr/local/etc/a',
    ];
    expect(secrets.filter((secret) => paths.some((path) => `${secret}/`.startsWith(path)))).toEqual([]);
  });

  test.each(['x64', 'arm64'])('fits the limits of the kernel on %s', (architecture) => {
    for (const abi of [1, 6]) {
      expect(Buffer.from(compileFilter(programRules(abi), architecture).program, 'base64').length / 8).toBeLessThan(
        4096,
      );
    }
  });
});
