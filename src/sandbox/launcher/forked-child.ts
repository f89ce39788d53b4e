import { EventEmitter } from 'node:events';
import { Socket } from 'node:net';
import { constants } from 'node:os';
import type { Child } from './child.js';
import { ints, syscall } from './kernel.js';

const WNOHANG = 1;
const LOOK_EVERY_MS = 1000;

/** Node reaps only the children that it spawned, so these are reaped here. */
const reapers = new Set<() => void>();

function reapAll(): void {
  for (const reap of reapers) reap();
}

/** A child of the host that the fork server made. It behaves as Node's `ChildProcess` does. */
export class ForkedChild extends EventEmitter implements Child {
  readonly pid: number;
  readonly stdio: Child['stdio'];
  readonly stdin: Socket | null;
  readonly stdout: Socket | null;
  readonly stderr: Socket | null;
  exitCode: number | null = null;
  signalCode: NodeJS.Signals | null = null;
  killed = false;
  /** Keeps Node running, which a signal listener does not. It also reaps, in case the library's user removes that listener. */
  readonly #keepAlive = setInterval(() => this.#reap(), LOOK_EVERY_MS);
  readonly #sockets: (Socket | null)[];
  /** The exit, and each stream that the child writes to. */
  #closesNeeded = 1;

  constructor(pid: number, pipes: (number | undefined)[]) {
    super();
    this.pid = pid;
    this.#sockets = pipes.map((fd, place) => (fd === undefined ? null : new Socket({ fd, readable: place > 0 })));
    this.stdio = this.#sockets as unknown as Child['stdio'];
    [this.stdin = null, this.stdout = null, this.stderr = null] = this.#sockets;
    for (const socket of this.#sockets.slice(1)) {
      if (socket?.once('close', () => this.#countClose())) this.#closesNeeded++;
    }
    if (reapers.size === 0) process.on('SIGCHLD', reapAll);
    reapers.add(this.#reap);
    // It may have ended before there was a listener.
    setImmediate(this.#reap);
  }

  /** Until the child is reaped, its id cannot be another's. */
  kill(signal: NodeJS.Signals | number = 'SIGTERM'): boolean {
    if (!reapers.has(this.#reap)) return false;
    process.kill(this.pid, signal);
    return (this.killed = true);
  }

  ref(): void {
    this.#keepAlive.ref();
  }

  unref(): void {
    this.#keepAlive.unref();
  }

  readonly #reap = (): void => {
    const status = ints(0);
    if (!reapers.has(this.#reap) || syscall('wait4', this.pid, status, WNOHANG, 0) === 0) return;
    reapers.delete(this.#reap);
    if (reapers.size === 0) process.off('SIGCHLD', reapAll);
    clearInterval(this.#keepAlive);
    const [signal, code] = [status.readUInt8(0) & 0x7f, status.readUInt8(1)];
    if (signal === 0) this.exitCode = code;
    else this.signalCode = nameOfSignal(signal);
    this.stdin?.destroy();
    this.emit('exit', this.exitCode, this.signalCode);
    // A stream that nobody reads would never close.
    process.nextTick(() => this.#sockets.forEach((socket) => socket?.readable && socket.resume()));
    this.#countClose();
  };

  #countClose(): void {
    if (--this.#closesNeeded === 0) this.emit('close', this.exitCode, this.signalCode);
  }
}

function nameOfSignal(signal: number): NodeJS.Signals {
  const [name = `SIG${signal}`] = Object.entries(constants.signals).find(([, number]) => number === signal) ?? [];
  return name as NodeJS.Signals;
}
