import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';

/** Each line replaces the list. Input ends when the host does, however it dies. */
const SCRIPT = 'while read -r line; do pids=$line; done; [ -z "$pids" ] || kill -9 $pids';

/** Where the kernel has no parent-death signal, a shell that outlives the host by a moment kills what the host left. */
export class Reaper {
  readonly #pids = new Set<number>();
  readonly #input: Socket;

  constructor(onError: (error: Error) => void) {
    const shell = spawn('/bin/sh', ['-c', SCRIPT], { stdio: ['pipe', 'ignore', 'ignore'], env: {}, detached: true });
    shell.on('error', onError).unref();
    this.#input = (shell.stdin as Socket).on('error', onError).unref();
  }

  add(pid: number): void {
    this.#pids.add(pid);
    this.#send();
  }

  delete(pid: number): void {
    this.#pids.delete(pid);
    this.#send();
  }

  close(): void {
    this.#input.end();
  }

  #send(): void {
    this.#input.write(`${[...this.#pids].join(' ')}\n`);
  }
}
