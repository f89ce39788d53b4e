import { type ChildProcess, spawn } from 'node:child_process';
import type { Socket } from 'node:net';

/**
 * Each line replaces the list. Input ends when the host does, however it dies.
 * A process is stopped first, so that it starts no child while its children are ended.
 */
const SCRIPT = `end() {
  kill -STOP $1 || return
  for child in $(cat /proc/$1/task/*/children || pgrep -P $1); do end $child; done
  kill -9 $1
}
while read -r line; do pids=$line; done
for pid in $pids; do end $pid; done`;

/** Ties a tool such as pip, and whatever it starts, to the life of this process. */
export function endWithHost<Child extends ChildProcess>(child: Child): Child {
  const { pid } = child;
  if (pid === undefined) return child;
  // The tool can do its work without the shell.
  const reaper = new Reaper(() => {});
  reaper.add(pid);
  child.once('exit', () => {
    reaper.delete(pid);
    reaper.close();
  });
  return child;
}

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
