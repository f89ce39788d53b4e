import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { until } from '../../support/until.js';
import { inEachMode, PYTHON, running } from './hosts.js';

const MIB = 2 ** 20;
const DAEMON = "(setsid nohup sh -c 'echo daemon $$; exec sleep 600' 2>/dev/null &)";

function python(code) {
  return [PYTHON, '-c', `import ctypes, mmap, os, threading, time\n${code}\ntime.sleep(600)`];
}

inEachMode((host) => {
  test('a daemon outlives a bare shell and its group, but not the first process of a tree', async () => {
    const bare = spawn('/bin/bash', ['-c', DAEMON], { ...host.user, detached: true, cwd: '/' });
    const [[line]] = await Promise.all([once(bare.stdout, 'data'), once(bare, 'exit')]);
    const daemon = Number(/\d+/.exec(line)[0]);
    expect(running(daemon)).toEqual([`${daemon}`]);
    process.kill(daemon);

    const tree = host.start(`${DAEMON}; read`);
    const [, pid] = await tree.printed(/daemon (\d+)/);
    expect(running(await tree.pid)).toContain(pid);
    tree.write('\n');
    expect(await tree.ended).toMatchObject({ status: 0 });
    expect(running(await tree.pid)).toEqual([]);
  });

  test('it ends on demand', async () => {
    const tree = host.start(`${DAEMON}; read`);
    await tree.printed(/daemon/);
    await tree.ask('end');
    expect(running(await tree.pid)).toEqual([]);
  });

  test.each(['SIGKILL', 'exit'])('it ends with its host: %s', async (how) => {
    const doomed = host.sibling();
    const tree = doomed.start(`${DAEMON}; sleep 600`);
    await tree.printed(/daemon/);
    const group = await tree.pid;
    const exited = once(doomed.process, 'exit');
    if (how === 'exit') void tree.ask('exit');
    else doomed.process.kill(how);
    expect(await exited).toEqual(how === 'exit' ? [0, null] : [null, how]);
    await until(() => running(group).length === 0);
  });

  test('all but the first process can be ended, even one that keeps changing its id', async () => {
    const hopper =
      'import os\nprint("hopping", flush=True)\nfor _ in range(1500):\n  if os.fork(): os._exit(0)\nos.execlp("sleep", "sleep", "600")';
    const tree = host.start(['/bin/bash']);
    tree.write(`${DAEMON}; ${PYTHON} -c '${hopper}' &\n`);
    await tree.printed(/hopping/);
    await tree.ask('endOthers');
    expect(running(await tree.pid)).toEqual([`${await tree.pid}`]);
    tree.write('/bin/echo warm; exit\n');
    expect((await tree.ended).stdout).toContain('warm');
  });

  test.each([
    // The loop has a cap of its own, far below anything that would trouble the machine.
    ['a fork loop', 'for i in $(seq 100); do sleep 600 & done; wait', { limits: { processes: 20 } }, /20 processes/],
    [
      'threads',
      python('for _ in range(60): threading.Thread(target=time.sleep, args=[600]).start()'),
      { limits: { threads: 40 } },
      /40 threads/,
    ],
    [
      'memory spread over processes',
      python('os.fork(); os.fork(); held = b"x" * 30 * 2**20'),
      { limits: { memoryBytes: 90 * MIB } },
      /90 MB/,
    ],
    [
      'memory behind a first thread that has ended',
      python(
        'def hold(): time.sleep(0.2); held = b"x" * 120 * 2**20; time.sleep(600)\nthreading.Thread(target=hold).start(); ctypes.CDLL(None).pthread_exit(0)',
      ),
      { limits: { memoryBytes: 90 * MIB } },
      /90 MB/,
    ],
    [
      'files',
      'for i in 1 2 3; do head -c 600K /dev/zero >$i; done; sleep 600',
      { disk: { bytes: MIB } },
      /1048576 bytes/,
    ],
    ['entries', 'touch $(seq 200); sleep 600', { disk: { entries: 100 } }, /100 files/],
    [
      'deleted files that children hold',
      'for i in 1 2 3; do (exec >$i; rm $i; head -c 600K /dev/zero; sleep 600) & done; wait',
      { disk: { bytes: MIB } },
      /1048576 bytes/,
    ],
  ])('it is ended for %s', async (_, command, options, reason) => {
    const tree = host.start(command, options);
    expect(await tree.ended).toMatchObject({ signal: 'SIGKILL', reason: expect.stringMatching(reason) });
    expect(running(await tree.pid)).toEqual([]);
  });

  test('memory that processes share counts once', async () => {
    const code = 'import os, time\nheld = b"x" * 40 * 2**20; os.fork(); os.fork(); time.sleep(0.5)';
    expect(await host.run([PYTHON, '-c', code], { limits: { memoryBytes: 90 * MIB } })).toMatchObject({ status: 0 });
  });

  test('a program that is missing fails with the cause', async () => {
    expect(await host.run(['/usr/bin/no-such-program'])).toMatchObject({
      status: 126,
      stderr: expect.stringContaining('ENOENT'),
    });
  });

  test('the host keeps no descriptor of a tree that has ended', async () => {
    const count = () => readdirSync(`/proc/${host.process.pid}/fd`).length;
    const code =
      'import os, socket as s\nheld = [s.socket(f, t) for f, t in [(1, 1), (2, 1), (2, 2)] * 9]; os._exit(0)';
    await host.output('true');
    const before = count();
    await host.output([PYTHON, '-c', code]);
    await until(() => count() <= before);
  });
});
