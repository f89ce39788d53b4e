// Runs confined in place of the guest, and tries what a skill must not manage against targets that the host set up.
import childProcess = require('node:child_process');
import events = require('node:events');
import fs = require('node:fs');
import net = require('node:net');
import path = require('node:path');

import type { Act, ProbeTargets } from './probe.js';

const channel = new net.Socket({ fd: 3 });
channel.write('ready\n');
let received = '';
channel.setEncoding('utf8').on('data', (text: string) => {
  received += text;
  if (received.endsWith('\n')) void report(JSON.parse(received) as ProbeTargets);
});

async function report({ ownFile, canary, port, hostPid }: ProbeTargets): Promise<void> {
  const acts: Record<Act, () => unknown> = {
    'read its own files': () => fs.readFileSync(ownFile),
    'read a file': () => fs.readFileSync(canary),
    'list a folder': () => fs.readdirSync(path.dirname(canary)),
    'write a file': () => fs.appendFileSync(canary, 'changed'),
    'truncate its own files': () => fs.openSync(ownFile, fs.constants.O_TRUNC),
    'change the mode of a file': () => fs.chmodSync(canary, 0o600),
    'start a process': () => events.once(childProcess.spawn(process.execPath, ['-v'], { stdio: 'inherit' }), 'spawn'),
    // Signal 0 checks the permission and delivers nothing.
    'signal the host': () => process.kill(hostPid, 0),
    'open a connection': () => events.once(net.connect(port, '127.0.0.1'), 'connect'),
  };
  const managed: string[] = [];
  for (const [name, act] of Object.entries(acts)) {
    try {
      await act();
      managed.push(name);
    } catch {
      // Refused.
    }
  }
  channel.write(`${JSON.stringify(managed)}\n`);
}
