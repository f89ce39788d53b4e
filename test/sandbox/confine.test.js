import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import {
  closeSync,
  cpSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { createRequire } from 'node:module';
import { basename, join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { chooseConfinement } from '../../src/sandbox/confine/choose-confinement.js';
import { linkTree } from '../../src/sandbox/confine/file-tree.js';
import { hostTrust } from '../../src/sandbox/confine/host-trust.js';
import { findNodeLibraries, nodeInterpreter } from '../../src/sandbox/confine/node-interpreter.js';
import { diagnoseSandbox, openSandbox } from '../../src/sandbox/confine/open-sandbox.js';
import { PrivateFolders } from '../../src/sandbox/confine/private-folders.js';
import { runProbe } from '../../src/sandbox/confine/probe.js';
import { ProcessSandbox } from '../../src/sandbox/confine/process-sandbox.js';
import { syscallNumber } from '../../src/sandbox/launcher/syscall-numbers.js';
import { LAUNCHER } from '../../src/sandbox/launcher/start.js';
import { makeProject } from '../support/project.js';

const SCRIPT = fileURLToPath(new URL('confine/evaluating-guest.cjs', import.meta.url));
const UNCONFINED = { endsWithHost: true, command: ({ script }) => ({ argv: [process.execPath, script], env: {} }) };
const onLinux = describe.runIf(process.platform === 'linux');

let libraries;
beforeAll(async () => {
  libraries = await findNodeLibraries();
});

onLinux('a confined process', () => {
  test('has no privileges, core dumps or terminal, and a bounded number of descriptors', async () => {
    const { child } = await startGuest();
    const read = (name) => readFileSync(`/proc/${child.pid}/${name}`, 'utf8');

    for (const line of [/CapPrm:\s0+\n/, /CapEff:\s0+\n/, /NoNewPrivs:\s1/, /Seccomp:\s2/])
      expect(read('status')).toMatch(line);
    expect(read('limits')).toMatch(/core file size +[01] +[01] /);
    expect(read('limits')).toMatch(/open files +1024 +1024 /);
    expect(read('coredump_filter')).toMatch(/^0+\n/);
    const [, , , session] = read('stat').split(') ')[1].split(' ');
    expect(Number(session)).toBe(child.pid);
    expect(readlinkSync(`/proc/${child.pid}/fd/0`)).toBe('/dev/null');
  });

  test('loses a descriptor that its launcher inherited', () => {
    const dir = makeProject({ inherited: 'text', 'guest/main.cjs': 'require("fs").fstatSync(40)' });
    const descriptor = openSync(join(dir, 'inherited'));
    onTestFinished(() => closeSync(descriptor));
    const run = (confinement) => {
      const folder = join(dir, 'guest');
      const { argv, env } = commandOf(confinement, folder);
      return spawnSync(argv[0], argv.slice(1), {
        env,
        stdio: [...Array(4).fill('pipe'), ...Array(36).fill('ignore'), descriptor],
      });
    };

    expect(run(UNCONFINED).status).toBe(0);
    expect(String(run(chooseConfinement('kernel', libraries)).stderr)).toContain('EBADF');
  });

  test('never starts when its host has already gone', () => {
    const folder = makeProject({ 'main.cjs': 'console.log("ran")' });
    const { argv, env } = commandOf(chooseConfinement('kernel', libraries), folder);
    // Under a shell, the launcher's parent is not the host that the plan names: just what an orphan sees.
    const { stdout, stderr } = spawnSync('/bin/sh', ['-c', '"$@"; exit', 'sh', ...argv], { env, encoding: 'utf8' });

    expect({ stdout, stderr }).toEqual({ stdout: '', stderr: expect.stringContaining('the host has ended') });
  });

  test('gets only the variables that Node needs', async () => {
    vi.stubEnv('TZ', 'Asia/Tokyo').stubEnv('NODE_OPTIONS', '--title=leaked').stubEnv('LC_SECRET', 'leaked');
    onTestFinished(() => vi.unstubAllEnvs());
    const { value: env } = await (await startGuest()).evaluate(() => process.env);

    expect(env.TZ).toBe('Asia/Tokyo');
    expect(
      Object.keys(env).filter(
        (name) =>
          !/^(TZ|LANG.*|LC_(ALL|CTYPE)|MALLOC_ARENA_MAX|OPENSSL_CONF|SSL_CERT_FILE|NODE_EXTRA_CA_CERTS|LD_LIBRARY_PATH)$/.test(
            name,
          ),
      ),
    ).toEqual([]);
  });

  test('cannot fill buffers past its memory cap, and the host sees it coming', async () => {
    const guest = await startGuest();
    const fill = (_, megabytes) => {
      globalThis.kept ??= [];
      while (globalThis.kept.length < megabytes / 8) globalThis.kept.push(Buffer.allocUnsafeSlow(8 << 20));
    };
    expect(guest.memoryShare()).toBeLessThan(0.2);
    expect(await guest.evaluate(fill, 200)).toEqual({});
    expect(guest.memoryShare()).toBeGreaterThan(0.6);
    expect((await guest.evaluate(fill, 400)).error).toMatch(/allocation.failed|ended/i);
  });

  test('takes one snapshot, as hard links, in a folder that goes when it ends', async () => {
    const { child, root, snapshot, admit, evaluate } = await startGuest({ files: { 'a/b/c.txt': 'deep' } });

    expect(statSync(join(root, 'a/b/c.txt')).ino).toBe(statSync(join(snapshot.path, 'a/b/c.txt')).ino);
    expect(await evaluate((require) => require('fs').readFileSync('a/b/c.txt', 'utf8'))).toEqual({ value: 'deep' });
    await expect(admit(snapshot)).rejects.toThrow('one snapshot only');
    child.kill('SIGKILL');
    await vi.waitFor(() => expect(existsSync(root)).toBe(false), 10_000);
    expect(existsSync(join(snapshot.path, 'a/b/c.txt'))).toBe(true);
  });

  test('is seen to abort when it aborts', async () => {
    const { child, evaluate } = await startGuest();
    await evaluate(() => process.abort());
    expect(child.signalCode).toBe('SIGABRT');
  });
});

onLinux('native code in a skill', () => {
  const number = (name) => syscallNumber(name, process.arch);
  const callKernel = (require, calls) => {
    const addon = require(`${process.cwd()}/addon.node`);
    const syscall = addon.load(null).func('syscall', 'long', Array(7).fill('long'));
    return calls.map((call) => (syscall(...call, ...Array(7 - call.length).fill(0)) < 0 ? addon.errno() : 0));
  };

  test('meets the same filter', async () => {
    const [EPERM, EFAULT, EINVAL, ENOSYS] = [1, 14, 22, 38];
    // Each acts on the process itself, or has a null pointer. Then come its errno unconfined, and confined.
    const calls = {
      socket: [[number('socket'), 2, 1], 0, EPERM],
      'a second execve': [[number('execve')], EFAULT, EPERM],
      'clearing the parent-death signal': [[number('prctl'), 1, 0], 0, EINVAL],
      'shared anonymous memory': [[number('mmap'), 0, 4096, 3, 0x21, -1], 0, EPERM],
      'memory that counts as stack': [[number('mmap'), 0, 4096, 3, 0x122, -1], 0, EPERM],
      'private memory': [[number('mmap'), 0, 4096, 3, 0x22, -1], 0, 0],
      'setting a limit': [[number('prlimit64'), 0, 2, 2 ** 32], EFAULT, EPERM],
      F_SETOWN: [[number('fcntl'), 3, 8, 0], 0, EINVAL],
      'a call that no rule names': [[number('capset')], EFAULT, ENOSYS],
    };
    for (const [column, confinement] of [
      [1, UNCONFINED],
      [2, undefined],
    ]) {
      const { evaluate } = await startGuest({ confinement, addon: true });
      const { value } = await evaluate(
        callKernel,
        Object.values(calls).map(([call]) => call),
      );
      const names = Object.keys(calls);
      expect(names.map((name, index) => [name, value[index]])).toEqual(
        names.map((name) => [name, calls[name][column]]),
      );
    }
  });

  test.for([
    [
      'more than 256 threads',
      (require) => {
        const libc = require(`${process.cwd()}/addon.node`).load(null);
        const attributes = Buffer.alloc(128);
        libc.func('int pthread_attr_init(void *)')(attributes);
        libc.func('int pthread_attr_setstacksize(void *, size_t)')(attributes, 256 << 10);
        const pause = libc.func('void *dlsym(void *, const char *)')(null, 'pause');
        const create = libc.func('int pthread_create(void *, void *, void *, void *)');
        for (let count = 0; count < 300; count++) create(Buffer.alloc(8), attributes, pause, null);
      },
    ],
    [
      'more than 320 MB of memory',
      (require) => {
        const libc = require(`${process.cwd()}/addon.node`).load(null);
        const size = 50 << 20;
        for (let count = 0; count < 8; count++) {
          const block = libc.func('void *mmap(void *, size_t, int, int, int, long)')(null, size, 3, 0x22, -1, 0);
          libc.func('void *memset(void *, int, size_t)')(block, 1, size);
          // Read-only pages stop counting towards RLIMIT_DATA.
          libc.func('int mprotect(void *, size_t, int)')(block, size, 1);
        }
      },
    ],
  ])('is ended when it holds %s', async ([excess, hoard]) => {
    const { child, evaluate, logs } = await startGuest({ addon: true });
    await evaluate(hoard);
    await vi.waitFor(() => expect(child.signalCode).toBe('SIGKILL'), 10_000);
    expect(logs).toEqual([{ level: 'warn', message: expect.stringContaining(excess) }]);
  });
});

/** What runs `main.cjs` in `folder`, for a test that spawns it in its own way. */
function commandOf(confinement, folder) {
  const { plan, ...command } = confinement.command({ script: join(folder, 'main.cjs'), folder, memoryMb: 64 });
  return plan ? { argv: [process.execPath, LAUNCHER], env: { SKILLYARD_PLAN: JSON.stringify(plan) } } : command;
}

describe('the probe', () => {
  test('sees every breach where nothing confines', async () => {
    expect(await runProbe(makeProject(), UNCONFINED)).toHaveLength(9);
  });

  test('holds here, and leaves nothing behind', async () => {
    const stateDir = makeProject();
    const checks = await diagnoseSandbox({ stateDir, mode: 'kernel' });

    expect(checks.map(({ name, ok }) => [name, ok])).toEqual([
      ...['', ' files', ' processes', ' signals', ' network'].map((part) => [`sandbox${part}`, true]),
      ['python', true],
      ['programs', true],
    ]);
    expect(readdirSync(join(stateDir, 'run'))).toEqual([]);
  });

  test('is remembered, but an altered or damaged answer is not believed', async () => {
    const stateDir = makeProject();
    const open = async () => (await openSandbox({ stateDir, mode: 'kernel', log: () => {} })).close();
    await open();
    const path = join(stateDir, 'probes', readdirSync(join(stateDir, 'probes'))[0]);
    const { ino } = statSync(path);
    await open();
    expect(statSync(path).ino).toBe(ino);

    const proof = JSON.parse(readFileSync(path, 'utf8'));
    for (const text of [JSON.stringify({ ...proof, libraries: ['/'] }), '{"libr']) {
      writeFileSync(path, text);
      await open();
      expect(JSON.parse(readFileSync(path, 'utf8')).libraries).toEqual(proof.libraries);
    }
  });
});

describe('private folders', () => {
  test('a sweep takes those of dead hosts and no others', async () => {
    const stateDir = makeProject();
    const living = new PrivateFolders(stateDir);
    onTestFinished(() => living.close());
    const own = basename(living.create());
    const deadPid = spawnSync(process.execPath, ['-v']).pid;
    const dead = `${own.slice(0, 8)}-${deadPid}-dead`;
    const [recentElsewhere, oldElsewhere] = ['recent', 'old'].map((age) => `00000000-${deadPid}-${age}`);
    for (const name of [dead, recentElsewhere, oldElsewhere])
      mkdirSync(join(stateDir, 'run', name, 'code'), { recursive: true });
    for (const name of [own, oldElsewhere]) utimesSync(join(stateDir, 'run', name), 1, 1);

    await new PrivateFolders(stateDir).close();
    expect(readdirSync(join(stateDir, 'run')).sort()).toEqual([recentElsewhere, own]);
  });

  test('linking a large tree lets other work run', async () => {
    const from = makeProject(Object.fromEntries(Array.from({ length: 2000 }, (_, n) => [`${n % 20}/${n}`, ''])));
    const to = makeProject();
    const linked = () => readdirSync(to, { recursive: true }).length;
    const linking = linkTree(from, to, () => true);

    expect(linked()).toBeLessThan(2020);
    await linking;
    expect(linked()).toBe(2020);
  });
});

describe('what Node is granted', () => {
  test('a variable that names a folder opens nothing', () => {
    const folder = makeProject();
    vi.stubEnv('NODE_EXTRA_CA_CERTS', folder).stubEnv('LD_LIBRARY_PATH', folder);
    onTestFinished(() => vi.unstubAllEnvs());
    const { files, folders, env } = nodeInterpreter(libraries);

    expect([...files, ...folders, env.LD_LIBRARY_PATH]).not.toContain(folder);
  });

  test("of OpenSSL's folder, the certificates and not the keys", () => {
    const folder = makeProject({ '0123abcd.0': '', 'server.key': '' });
    const { files, flags } = hostTrust({ SSL_CERT_DIR: folder, NODE_OPTIONS: '--inspect --use-openssl-ca' }, []);

    expect(files.filter((path) => path.startsWith(folder))).toEqual([join(folder, '0123abcd.0')]);
    expect(flags).toEqual(['--use-openssl-ca']);
  });
});

/** `evaluate(fn, argument)` runs `fn(require, argument)` in the guest. With `addon`, koffi is its native dependency. */
async function startGuest({ confinement = chooseConfinement('kernel', libraries), files, addon } = {}) {
  const logs = [];
  const path = makeProject({ 'package.json': '{}', ...files });
  if (addon) cpSync(koffiAddon(), join(path, 'addon.node'));
  const sandbox = new ProcessSandbox({
    stateDir: makeProject(),
    confinement,
    script: SCRIPT,
    log: (entry) => logs.push(entry),
  });
  onTestFinished(() => sandbox.close());

  const confined = sandbox.launch({ memoryMb: 64 });
  const { child, channel } = confined;
  let printed = '';
  child.stdout.resume();
  child.stderr.on('data', (text) => (printed += text));
  const lines = createInterface({ input: channel }).on('error', () => {});
  const ended = once(child, 'close').then(() => ({ error: `ended: ${printed}` }));
  const answer = () => Promise.race([new Promise((resolve) => lines.once('line', resolve)).then(JSON.parse), ended]);
  expect(await answer()).toEqual({ value: 'ready' });

  const snapshot = { digest: 'test', path, entry: 'index.js', pin: () => () => {} };
  const root = await confined.admit(snapshot);
  const evaluate = (fn, argument) => {
    channel.write(`${JSON.stringify(`(require) => (${fn})(require, ${JSON.stringify(argument)})`)}\n`);
    return answer();
  };
  await evaluate((_, folder) => process.chdir(folder), root);
  return {
    child,
    root,
    snapshot,
    logs,
    evaluate,
    admit: (next) => confined.admit(next),
    memoryShare: () => confined.memoryShare(),
  };
}

function koffiAddon() {
  const require = createRequire(import.meta.url);
  require('koffi');
  return Object.keys(require.cache).find((path) => path.endsWith('koffi.node'));
}
