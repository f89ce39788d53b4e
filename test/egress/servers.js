import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { makeProject } from '../support/project.js';

/** Listens on loopback until the test ends. `sockets` fills with the connections that arrive. */
export async function listen(server, address = '127.0.0.1') {
  const sockets = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(0, address), 'listening');
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  const { port } = server.address();
  return { server, sockets, port, host: `${address}:${port}` };
}

export function startTcp(onConnection, address) {
  return listen(createServer({ allowHalfOpen: true }, onConnection), address);
}

export function startEcho(address) {
  return startTcp((socket) => socket.pipe(socket), address);
}

/** A self-signed certificate for one name. */
export function makeCertificate(name = 'localhost') {
  const dir = makeProject();
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=localhost';
  const rest = `-addext subjectAltName=DNS:${name} -keyout key.pem -out cert.pem`;
  execFileSync('openssl', `${request} ${rest}`.split(' '), { cwd: dir, stdio: 'pipe' });
  const file = join(dir, 'cert.pem');
  return { file, cert: readFileSync(file, 'utf8'), key: readFileSync(join(dir, 'key.pem'), 'utf8') };
}
