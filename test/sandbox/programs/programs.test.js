import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { openSandbox } from '../../../src/sandbox/confine/open-sandbox.js';
import { startEcho } from '../../egress/servers.js';
import { makeProject } from '../../support/project.js';

async function open(mode) {
  const dir = makeProject({ 'read/note': 'read', 'write/.keep': '', secret: 'secret' });
  const stateDir = join(dir, '.skillyard');
  mkdirSync(stateDir, { recursive: true });
  const sandbox = await openSandbox({ stateDir, mode, log() {} });
  onTestFinished(() => sandbox.close());
  return { dir, sandbox };
}

test.skipIf(process.platform !== 'linux')('a bare program gets the folders and hosts that it is given', async () => {
  const { dir, sandbox } = await open('kernel');
  const programs = await sandbox.openPrograms();
  const [allowed, other] = [await startEcho(), await startEcho()];
  const script = `cat ${dir}/read/note ${dir}/secret; echo " $WORD" | tee ${dir}/write/out ${dir}/read/out
    exec 3<>/dev/tcp/127.0.0.1/${allowed.port}; echo echoed >&3; head -1 <&3; : <>/dev/tcp/127.0.0.1/${other.port}`;
  const tree = programs.start({
    argv: ['bash', '-c', script],
    env: { WORD: 'written' },
    memoryMb: 128,
    allowedHosts: [`127.0.0.1:${allowed.port}`],
    connectTimeoutMs: 10_000,
    read: [join(dir, 'read')],
    write: [join(dir, 'write')],
  });
  const [stdout, stderr] = await Promise.all([text(tree.child.stdout), text(tree.child.stderr), tree.ended]);
  expect(stdout).toBe('read written\nechoed\n');
  expect(stderr).toMatch(/secret: Permission denied.*read\/out: Permission denied/s);
  expect(readFileSync(join(dir, 'write/out'), 'utf8')).toBe(' written\n');
  expect(tree.takeRefusals()).toEqual([`127.0.0.1:${other.port}`]);
  expect(tree.death).toBeUndefined();
  expect(() => programs.find('no-such-program')).toThrow(/"no-such-program" is not installed/);
});

test('the weak sandbox starts no programs', async () => {
  const { sandbox } = await open('weak');
  await expect(sandbox.openPrograms()).rejects.toThrow(/`sandbox: weak` cannot confine them/);
});
