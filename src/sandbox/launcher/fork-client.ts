import { type ChildProcess, spawn } from 'node:child_process';
import { existsSync, openSync, writeSync } from 'node:fs';
import { devNull } from 'node:os';
import { close, sendDescriptors, socketPair } from '../programs/descriptors.js';
import { SOCK } from '../programs/socket-constants.js';
import type { Child, Stdio } from './child.js';
import { ForkedChild } from './forked-child.js';
import { ints, syscall, words } from './kernel.js';
import { FORK_SERVER, type LaunchPlan } from './plan.js';

/** Without `--no-lazy`, each copy would compile the launcher's steps for itself. */
const NODE_FLAGS = ['--single-threaded', '--v8-pool-size=1', '--expose-gc', '--no-lazy', '--no-flush-bytecode'];
const MFD_CLOEXEC = 1;
const POLLIN = 1;
/** The host waits for each fork, as it does in `spawn`. That takes about a millisecond. */
const PATIENCE_SECONDS = 5;

/** The host's end of one fork server. */
export class ForkClient {
  readonly #server: ChildProcess;
  readonly #ended: Promise<unknown>;
  readonly #identity = identity();
  #socket: number | undefined;
  #ready = false;

  constructor(launcher: string) {
    const [socket, theirs] = socketPair(SOCK.SEQPACKET);
    this.#socket = socket;
    this.#server = spawn(process.execPath, [...NODE_FLAGS, launcher, FORK_SERVER.argument], {
      cwd: '/',
      env: { LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH },
      stdio: ['ignore', 'ignore', 'ignore', theirs],
      detached: true,
    });
    close(theirs);
    this.#ended = new Promise((resolve) => this.#server.on('error', resolve).once('exit', resolve));
    void this.#ended.then(() => this.#stop());
    this.#server.unref();
  }

  /** Whether the server worked once and is gone, so that a new one is worth starting. */
  get lost(): boolean {
    return this.#ready && this.#socket === undefined;
  }

  /** Undefined if the server cannot take the request, so that the launcher must be spawned. */
  fork(plan: LaunchPlan & { cwd: string }, stdio: Stdio): Child | undefined {
    // A copy has the user and groups that the host had when the server started.
    if (this.#identity !== identity()) this.#stop();
    this.#ready ||= this.#awaitReply(0) !== undefined;
    const socket = this.#socket;
    if (socket === undefined || !this.#ready || !existsSync(plan.cwd)) return undefined;
    const lent: number[] = [];
    const pipes: number[] = [];
    const lend = (descriptor: number): number => (lent.push(descriptor), descriptor);
    try {
      const planFile = lend(syscall('memfd_create', Buffer.from('plan\0'), MFD_CLOEXEC));
      writeSync(planFile, JSON.stringify(plan), 0);
      const given = stdio.map((entry, place) => {
        if (typeof entry === 'number') return entry;
        if (entry === 'ignore') return lend(openSync(devNull, 'r+'));
        const [ours, theirs] = socketPair(SOCK.STREAM);
        pipes[place] = ours;
        return lend(theirs);
      });
      sendDescriptors(socket, [planFile, ...given]);
    } catch {
      pipes.forEach(close);
      return undefined;
    } finally {
      lent.forEach(close);
    }
    const pid = this.#awaitReply(PATIENCE_SECONDS);
    if (pid !== undefined)
      return new ForkedChild(
        pid,
        Array.from(stdio, (_, place) => pipes[place]),
      );
    // A copy may exist and hold the caller's descriptors, so no second launcher gets them.
    this.#stop();
    pipes.forEach(close);
    throw new Error('the fork server did not answer');
  }

  async close(): Promise<void> {
    this.#stop();
    this.#server.ref();
    await this.#ended;
  }

  #awaitReply(seconds: number): number | undefined {
    if (this.#socket === undefined) return undefined;
    const [reply, left] = [ints(0), words(seconds, 0)];
    for (;;) {
      try {
        if (syscall('ppoll', ints(this.#socket, POLLIN), 1, left, 0, 0) === 0) return undefined;
        return syscall('read', this.#socket, reply, 4) === 4 ? reply.readInt32LE() : undefined;
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'EINTR') return undefined;
      }
    }
  }

  #stop(): void {
    if (this.#socket === undefined) return;
    // The server also ends when its socket closes, which covers a host that may no longer signal it.
    close(this.#socket);
    this.#socket = undefined;
    this.#server.kill('SIGKILL');
  }
}

function identity(): string {
  return [
    process.getuid?.(),
    process.geteuid?.(),
    process.getgid?.(),
    process.getegid?.(),
    process.getgroups?.(),
  ].join();
}
