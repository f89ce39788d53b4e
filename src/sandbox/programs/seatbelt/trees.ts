import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { endWithHost } from '../../confine/reaper.js';
import { measureTree } from '../../confine/scratch-usage.js';
import type { TreeLaunch } from '../launch-tree.js';
import type { Limit } from '../messages.js';
import type { RunningTree, TreeLauncher } from '../program-tree.js';
import { programEnvironment } from '../system-grants.js';
import { seatbeltCommand } from './profile.js';
import { TreeProxy } from './proxy.js';

const PATROL_MS = 1000;

/** Starts trees on macOS, where the network is a proxy that programs find through their environment. */
export async function openSeatbeltTrees(command = seatbeltCommand): Promise<TreeLauncher> {
  const proxy = new TreeProxy();
  await proxy.listen();
  const trees = new Set<RunningTree>();
  return {
    launch(launch) {
      const [program = '', ...args] = command(launch, proxy.port);
      const home = realpathSync(launch.scratch.folder);
      const access = proxy.admit(launch.network);
      const env = { ...programEnvironment(home, launch.places), LANG: 'en_US.UTF-8', ...launch.env, ...access.env };
      const child = spawn(program, args, { cwd: launch.cwd ?? home, env, stdio: launch.stdio, detached: true });
      if (child.pid === undefined) {
        child.on('error', () => {});
        access.revoke();
        throw new Error(`${program} did not start`);
      }
      const tree = new ProcessGroup(endWithHost(child), launch);
      trees.add(tree);
      void tree.ended.then(() => trees.delete(tree)).then(() => access.revoke());
      return tree;
    },
    async close() {
      await Promise.all([...trees].map((tree) => tree.end()));
      proxy.close();
    },
  };
}

/** Seatbelt cannot keep a process in its group. One that leaves stays confined, and loses the proxy when the tree ends. */
class ProcessGroup implements RunningTree {
  readonly child: ChildProcess;
  readonly ended: Promise<void>;
  reason: string | undefined;
  limit: Limit | undefined;
  scratchShare = 0;
  readonly #group: number;
  #running = true;

  constructor(child: ChildProcess, launch: TreeLaunch) {
    this.child = child;
    this.#group = child.pid as number;
    this.ended = new Promise((resolve) =>
      child.once('exit', () => {
        this.#running = false;
        kill(-this.#group);
        resolve();
      }),
    );
    void this.#patrol(launch);
  }

  end(reason?: string, limit?: Limit): Promise<void> {
    if (!this.#running) return this.ended;
    if (this.reason === undefined) [this.reason, this.limit] = [reason, limit];
    kill(-this.#group);
    this.child.ref();
    return this.ended;
  }

  async endOthers(): Promise<void> {
    const members = await this.#members().catch(() => undefined);
    if (!members) return this.end('Its processes could not be listed.');
    for (const pid of members) if (pid !== this.#group) kill(pid);
  }

  async #patrol({ scratch, measured = [], limits }: TreeLaunch): Promise<void> {
    while (await sleep(PATROL_MS, undefined, { ref: false }).then(() => this.#running)) {
      // `ps` fails to start when the user has run out of processes.
      const count = await this.#members().then(
        ({ length }) => length,
        () => Infinity,
      );
      if (count > limits.processes)
        return this.end(`Its programs held more than ${limits.processes} processes.`, 'processes');
      for (const { folder, bytes, entries } of [scratch, ...measured]) {
        const used = await measureTree(folder, entries).catch(() => Infinity);
        if (folder === scratch.folder) this.scratchShare = used / bytes;
        if (used > bytes)
          return this.end(`Its programs held more than ${bytes} bytes or ${entries} files in ${folder}.`, 'disk');
      }
    }
  }

  async #members(): Promise<number[]> {
    const { stdout } = await promisify(execFile)('/bin/ps', ['-A', '-o', 'pid=', '-o', 'pgid=']);
    const rows = [...stdout.matchAll(/(\d+) +(\d+)/g)];
    return rows.filter(([, , group]) => Number(group) === this.#group).map(([, pid]) => Number(pid));
  }
}

function kill(pid: number): void {
  try {
    process.kill(pid, 'SIGKILL');
  } catch {
    // It has already ended.
  }
}
