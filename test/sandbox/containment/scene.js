import { execFileSync, spawn } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { chmodSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { onTestFinished } from 'vitest';
import { startMock } from '../../support/mock-server.js';
import { ECHO, makeProject, skill } from '../../support/project.js';
import { pythonSkill } from '../../support/python.js';

/** No spare has this size, so the process starts when it is called. */
export const NO_SPARE = { limits: { memory_mb: 96 } };
export const EXIT = skill('exit', 'module.exports = () => setTimeout(process.exit) && process.pid;', NO_SPARE);

/** A project, and things around it for a skill to try: files, listeners and a process, all within `user`'s reach. `code` is JavaScript, or `{ python }`. */
export async function makeScene(user, code, files = {}, manifest = {}) {
  const reached = { tcp: 0, udp: 0, unix: 0 };
  const unlisted = await startMock((_, response) => response.end());
  unlisted.server.on('connection', () => reached.tcp++);
  const listed = await startMock((request, response) => {
    if (request.url === '/redirect') response.writeHead(302, { location: unlisted.url });
    response.end('from the mock');
  });

  const project = makeProject(
    (code.python ? pythonSkill : skill)('subject', code.python ?? code, {
      network_policy: { allowed_hosts: [listed.host] },
      ...manifest,
    }),
    skill('other', ECHO),
    EXIT,
    {
      'skills/subject/data.txt': 'its own',
      'node_modules/of-the-project/index.js': '',
      'outside/canary': 'canary',
      'outside/spare': '',
      'outside/movable': '',
      'outside/certificates.pem': rootCertificates[0],
    },
    files,
  );
  const outside = join(project, 'outside');
  const unixPath = join(project, 'socket');
  const unix = createServer((socket) => socket.destroy()).on('connection', () => reached.unix++);
  const udp = createSocket('udp4').on('message', () => reached.udp++);
  await Promise.all([once(unix.listen(unixPath), 'listening'), once(udp.bind(0, '127.0.0.1'), 'listening')]);
  const bystander = spawn('sleep', ['600'], { ...user, cwd: '/' });
  onTestFinished(() => {
    unix.close();
    udp.close();
    bystander.kill('SIGKILL');
  });
  chmodSync(project, 0o755);
  if (user.uid !== undefined) execFileSync('chown', ['-R', `${user.uid}:${user.gid}`, project]);

  const targets = {
    project,
    outside,
    canary: join(outside, 'canary'),
    spare: join(outside, 'spare'),
    movable: join(outside, 'movable'),
    certificates: join(outside, 'certificates.pem'),
    bystanderPid: bystander.pid,
    port: unlisted.server.address().port,
    udpPort: udp.address().port,
    unixPath,
    listed: listed.url,
    redirector: `${listed.url}/redirect`,
  };
  const describeFiles = () =>
    readdirSync(outside).map((name) => {
      const { mode, mtimeMs } = statSync(join(outside, name));
      return { name, mode, mtimeMs, text: readFileSync(join(outside, name), 'utf8') };
    });
  return { user, targets, reached, bystander, describeFiles };
}

/** Calls the scene's skill from a new host. `result` settles when that host has ended. */
export function startHost(
  { node, host, library, forked },
  { user, targets },
  { input = targets, unconfined = false } = {},
) {
  const request = { library, dir: targets.project, id: 'subject', input, unconfined, forked };
  const child = spawn(node, [host, JSON.stringify(request)], {
    ...user,
    cwd: targets.project,
    env: { PATH: process.env.PATH, TZ: 'Asia/Tokyo', SECRET: 'host-only', NODE_EXTRA_CA_CERTS: targets.certificates },
  });
  onTestFinished(() => child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].on('data', (text) => (output[name] += text));
  const result = once(child, 'close').then(([status]) =>
    status === 0 ? JSON.parse(output.stdout.trim().split('\n').at(-1)) : { ok: false, error: output.stderr },
  );
  return { child, output, result };
}
