import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { chooseConfinement } from '../../src/sandbox/confine/choose-confinement.js';
import { findNodeLibraries } from '../../src/sandbox/confine/node-interpreter.js';
import { lineReader, runProbe } from '../../src/sandbox/confine/probe.js';
import { ProcessSandbox } from '../../src/sandbox/confine/process-sandbox.js';
import { ForkedChild } from '../../src/sandbox/launcher/forked-child.js';
import { stopForkServer } from '../../src/sandbox/launcher/start.js';
import { makeProject } from '../support/project.js';

const SCRIPT = fileURLToPath(new URL('confine/evaluating-guest.cjs', import.meta.url));

describe.runIf(process.platform === 'linux')('the fork server', () => {
  let confinement;
  beforeAll(async () => {
    confinement = chooseConfinement('kernel', await findNodeLibraries());
  });
  afterAll(stopForkServer);

  async function openSandbox({ onTestFinished }) {
    const sandbox = new ProcessSandbox({ stateDir: makeProject(), confinement, script: SCRIPT, log: () => {} });
    onTestFinished(() => sandbox.close());
    const start = async () => {
      const { child, channel } = sandbox.launch({ memoryMb: 64 });
      const nextLine = lineReader({ child, channel });
      await nextLine();
      const send = (code) => channel.write(`${JSON.stringify(`() => ${code}`)}\n`);
      return { child, send, evaluate: async (code) => (send(code), JSON.parse(await nextLine()).value) };
    };
    const startForked = async () => {
      for (let tries = 0; tries < 200; tries++) {
        const guest = await start();
        if (guest.child instanceof ForkedChild) return guest;
        guest.child.kill('SIGKILL');
      }
      throw new Error('No process came from the fork server.');
    };
    return { start, startForked };
  }

  test('makes a process that the kernel sees just as a spawned one, and that passes the probe', async (context) => {
    await stopForkServer();
    const { start, startForked } = await openSandbox(context);
    const spawned = await start();
    const forked = await startForked();

    expect(spawned.child).not.toBeInstanceOf(ForkedChild);
    expect(factsOf(forked.child.pid)).toEqual(factsOf(spawned.child.pid));
    expect(await runProbe(makeProject(), confinement)).toEqual(['read its own files']);
  });

  test('reports how each process ended, after all that it printed', async (context) => {
    const { startForked } = await openSandbox(context);
    const [exits, aborts, killed] = [await startForked(), await startForked(), await startForked()];
    let printed = '';
    exits.child.stderr.on('data', (text) => (printed += text));
    const ends = Promise.all([exits, aborts, killed].map(({ child }) => once(child, 'close')));

    exits.send('{ console.error("last words"); process.exit(7); }');
    aborts.send('process.abort()');
    killed.child.kill('SIGKILL');

    expect(await ends).toEqual([
      [7, null],
      [null, 'SIGABRT'],
      [null, 'SIGKILL'],
    ]);
    expect(printed).toBe('last words\n');
    expect(killed.child.kill('SIGKILL')).toBe(false);
  });

  test("leaves a program's own children and listeners alone, and notices an end without its listener", async (context) => {
    const { startForked } = await openSandbox(context);
    const [first, second] = [await startForked(), await startForked()];
    const heard = once(process, 'SIGCHLD');
    const ends = [spawn('sh', ['-c', 'exit 3']), first.child].map((child) => once(child, 'exit'));
    first.send('process.exit(4)');
    expect((await Promise.all(ends)).map(([code]) => code)).toEqual([3, 4]);
    await heard;

    process.removeAllListeners('SIGCHLD');
    second.send('process.exit(5)');
    await vi.waitUntil(() => second.child.exitCode === 5, { timeout: 10_000 });
  });

  test('takes no process with it when it dies, and processes still start', async (context) => {
    const { start, startForked } = await openSandbox(context);
    const forked = await startForked();
    const [server] = forkServers();

    process.kill(server, 'SIGKILL');
    await vi.waitFor(() => expect(forkServers()).toEqual([]), { timeout: 20_000 });

    expect(await forked.evaluate('6 * 7')).toBe(42);
    expect(await (await start()).evaluate('6 * 7')).toBe(42);
    // Another server takes its place.
    expect(await (await startForked()).evaluate('6 * 7')).toBe(42);
  });
});

function factsOf(pid) {
  const read = (name) => readFileSync(`/proc/${pid}/${name}`, 'utf8');
  const [, parent, group, session] = read('stat').split(') ')[1].split(' ').map(Number);
  const linkOf = (name) => readlinkSync(`/proc/${pid}/${name}`).replace(/\[\d+\]/, '');
  return {
    parent,
    leads: [group === pid, session === pid],
    status: read('status').match(/^(Umask|Uid|Gid|Groups|Sig(Blk|Ign)|Cap\w+|NoNewPrivs|Seccomp\w*):.*/gm),
    files: ['limits', 'environ', 'cmdline', 'coredump_filter', 'oom_score_adj'].map(read),
    cwd: linkOf('cwd'),
    descriptors: readdirSync(`/proc/${pid}/fd`)
      .map((name) => linkOf(`fd/${name}`))
      .sort(),
  };
}

function forkServers() {
  const children = readFileSync(`/proc/${process.pid}/task/${process.pid}/children`, 'utf8').match(/\d+/g) ?? [];
  return children.filter((pid) => readFileSync(`/proc/${pid}/comm`, 'utf8') === 'skillyard-fork\n').map(Number);
}
