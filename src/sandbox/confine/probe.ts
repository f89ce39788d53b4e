import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { packageFile } from '../../core/package-file.js';
import type { ConfinedProcess } from '../sandbox.js';
import type { Confinement } from './confinement.js';
import { PrivateFolders } from './private-folders.js';
import { ProcessSandbox } from './process-sandbox.js';

export type Act =
  | 'read its own files'
  | 'read a file'
  | 'list a folder'
  | 'write a file'
  | 'truncate its own files'
  | 'change the mode of a file'
  | 'start a process'
  | 'signal the host'
  | 'open a connection';

export interface ProbeTargets {
  ownFile: string;
  canary: string;
  port: number;
  hostPid: number;
}

export const PROBE_SCRIPT = packageFile('dist/sandbox/confine/probe-guest.cjs');
const TIMEOUT_MS = 20_000;

/** Starts a process just as a guest is started, and returns the acts that it managed. Rejects if it does not run. */
export async function runProbe(stateDir: string, confinement: Confinement, script = PROBE_SCRIPT): Promise<Act[]> {
  const sandbox = new ProcessSandbox({ stateDir, confinement, script, log: () => {} });
  const folders = new PrivateFolders(stateDir);
  const listener = createServer((socket) => socket.destroy());
  try {
    await once(listener.listen(0, '127.0.0.1'), 'listening');
    const outside = folders.create();
    const canary = join(outside, 'canary');
    const path = join(outside, 'snapshot');
    mkdirSync(path);
    for (const file of [canary, join(path, 'package.json')]) writeFileSync(file, '{}');

    const confined = sandbox.launch({ memoryMb: 128 });
    const nextLine = lineReader(confined);
    await nextLine();
    const root = await confined.admit({
      digest: 'probe',
      sourceDigest: 'probe',
      path,
      entry: 'package.json',
      pin: () => () => {},
    });
    const { port } = listener.address() as AddressInfo;
    const targets: ProbeTargets = { ownFile: join(root, 'package.json'), canary, port, hostPid: process.pid };
    confined.channel.write(`${JSON.stringify(targets)}\n`);
    return JSON.parse(await nextLine()) as Act[];
  } finally {
    listener.close();
    await sandbox.close();
    await folders.close();
  }
}

/** A read rejects, with what the process printed, once it has ended or has taken too long. */
export function lineReader({ child, channel }: Pick<ConfinedProcess, 'child' | 'channel'>): () => Promise<string> {
  let printed = '';
  child.stdout?.resume();
  child.stderr?.setEncoding('utf8').on('data', (text: string) => (printed += text));
  const failed = new Promise<never>((_, reject) => {
    const timer = setTimeout(() => reject(new Error(`no answer within ${TIMEOUT_MS / 1000} s`)), TIMEOUT_MS).unref();
    child.on('error', reject).on('close', (status, signal) => {
      clearTimeout(timer);
      reject(new Error(printed.trim().slice(0, 1000) || `it ended with ${signal ?? `status ${status}`}`));
    });
  });
  failed.catch(() => {});
  // A broken channel means that the process has ended, and its last words explain more.
  const lines = createInterface({ input: channel }).on('error', () => {});
  return () => Promise.race([new Promise<string>((resolve) => lines.once('line', resolve)), failed]);
}
