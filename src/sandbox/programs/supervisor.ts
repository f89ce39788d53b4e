import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { packageFile } from '../../core/package-file.js';
import type { Child, Stdio } from '../launcher/child.js';
import { syscall, words } from '../launcher/kernel.js';
import type { LaunchPlan } from '../launcher/plan.js';
import { startLauncher } from '../launcher/start.js';
import { close, socketPair } from './descriptors.js';
import type { FromThread, ProcessLimits, ToThread } from './messages.js';
import type { NetworkOptions } from './network-gate.js';
import { SOCK } from './socket-constants.js';
import { Supervised } from './supervised.js';

const THREAD = packageFile('dist/supervisor/thread.cjs');
/** The thread keeps little, but V8 would double its young generation every few minutes, up to 32 MB. */
const HEAP = { maxYoungGenerationSizeMb: 6 };

export interface SupervisedLaunch {
  /** Its filter must begin with `socketRules` or be `programRules`. */
  plan: LaunchPlan;
  cwd: string;
  /** The standard streams, and any further descriptors that the program gets, none of which may be ignored. */
  stdio: Stdio;
  network: NetworkOptions;
  /** Real paths of the folders in which modes, times and Unix sockets work. */
  ownFolders?: string[];
  limits?: ProcessLimits;
}

interface Thread {
  worker: Worker;
  /** An eventfd. The thread waits in the kernel, where a message alone would not reach it. */
  wakeup: number;
}

/** Answers the calls that the kernel stops, for all of a host's sandboxes, on one thread that starts with the first. */
export class Supervisor {
  readonly #sandboxes = new Map<number, Supervised>();
  #thread: Thread | undefined;
  #lastId = 0;
  #closed = false;

  /** Throws if no process could be started. A launcher that fails says why on stderr, and exits with 126. */
  launch({ plan, cwd, stdio, network, ownFolders = [], limits }: SupervisedLaunch): Supervised {
    if (this.#closed) throw new Error('the supervisor is closed');
    const thread = (this.#thread ??= this.#startThread());
    const id = ++this.#lastId;
    const [handover, launcherEnd] = socketPair(SOCK.STREAM);
    let child: Child | undefined;
    try {
      child = startLauncher({ ...plan, handover: stdio.length }, cwd, [...stdio, launcherEnd]);
      const { pid } = child.on('error', () => {});
      if (pid === undefined) throw new Error(`${cwd} is missing, or the host has too many processes or open files`);
      const supervised = new Supervised(child, network, (message) => post(thread, { ...message, id }));
      this.#sandboxes.set(id, supervised);
      void supervised.ended.then(() => this.#sandboxes.delete(id));
      const sandboxed = { pid, handover, ownFolders, limits, connectTimeoutMs: network.timeoutMs };
      post(thread, { type: 'watch', id, sandboxed });
      return supervised;
    } catch (error) {
      child?.kill('SIGKILL');
      close(handover);
      throw error;
    } finally {
      close(launcherEnd);
    }
  }

  /** Ends every sandbox, and then the thread. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#sandboxes.values()].map((supervised) => supervised.end()));
    const worker = this.#thread?.worker;
    if (worker) await Promise.all([once(worker, 'exit'), worker.terminate()]);
  }

  #startThread(): Thread {
    const wakeup = syscall('eventfd2', 0, SOCK.CLOEXEC | SOCK.NONBLOCK);
    const worker = new Worker(THREAD, {
      workerData: wakeup,
      execArgv: [],
      env: {},
      trackUnmanagedFds: false,
      resourceLimits: HEAP,
    });
    const thread = { worker, wakeup };
    let failure = 'it was stopped';
    worker.on('message', (message: FromThread) => {
      const supervised = this.#sandboxes.get(message.id);
      if (supervised) supervised.receive(message);
      else if (message.type === 'relayed') close(message.descriptor);
    });
    worker.on('error', (error) => (failure = error.message));
    worker.once('exit', () => {
      this.#thread = undefined;
      close(wakeup);
      thread.wakeup = -1;
      for (const supervised of this.#sandboxes.values()) supervised.abandon(`The supervisor failed: ${failure}.`);
    });
    worker.unref();
    return thread;
  }
}

function post({ worker, wakeup }: Thread, message: ToThread): void {
  if (wakeup < 0) return;
  worker.postMessage(message);
  syscall('write', wakeup, words(1), 8);
}
