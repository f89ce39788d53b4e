import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import { type Act, lineReader, PROBE_SCRIPT, type ProbeTargets } from '../confine/probe.js';
import type { TreeLauncher } from './program-tree.js';
import { Programs, type ProgramsOptions } from './programs.js';

const ALLOWED: Act[] = ['read its own files', 'start a process'];
/** The probe runs as a grandchild of the first process. */
const SHELL_LINE = '("$0" "$1"; exit); exit';

/** Runs the probe in a tree, and rejects unless it managed just what a program may. */
export async function probePrograms(
  { stateDir, node, settings }: ProgramsOptions,
  launcher: TreeLauncher,
): Promise<void> {
  // The proof is of the machine, and outlasts the operator's limits.
  const fixed = { ...settings(), places: [], scratchBytes: 2 ** 20, maxProcesses: 16 };
  const programs = new Programs({ stateDir, node, settings: () => fixed }, launcher);
  const listener = createServer((socket) => socket.destroy());
  try {
    await once(listener.listen(0, '127.0.0.1'), 'listening');
    const { port } = listener.address() as AddressInfo;
    const own = programs.folders.create();
    const [ownFile, canary] = [join(own, 'package.json'), join(programs.folders.create(), 'canary')];
    for (const file of [ownFile, canary]) writeFileSync(file, '{}');
    const tree = programs.start({
      argv: ['/bin/sh', '-c', SHELL_LINE, node.executable, PROBE_SCRIPT],
      env: node.env,
      cwd: own,
      stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
      memoryMb: 128,
      allowedHosts: [],
      connectTimeoutMs: 5000,
      read: [own],
      grants: [{ path: PROBE_SCRIPT, kind: 'file' }],
    });
    const channel = tree.child.stdio[3] as Duplex;
    const nextLine = lineReader({ child: tree.child, channel });
    await nextLine();
    channel.write(`${JSON.stringify({ ownFile, canary, port, hostPid: process.pid } satisfies ProbeTargets)}\n`);
    const managed = JSON.parse(await nextLine()) as Act[];
    const breaches = managed.filter((act) => !ALLOWED.includes(act));
    if (breaches.length > 0) throw new Error(`a confined program could ${breaches.join(', ')}`);
    const failed = ALLOWED.filter((act) => !managed.includes(act));
    if (failed.length > 0) throw new Error(`a confined program could not ${failed.join(' or ')}`);
    // Seatbelt refuses a connection without telling the host.
    if (process.platform === 'linux' && !tree.takeRefusals().includes(`127.0.0.1:${port}`)) {
      throw new Error("the host cannot read its programs' system calls. Set kernel.yama.ptrace_scope to 0 or 1");
    }
  } finally {
    listener.close();
    await programs.close();
  }
}
