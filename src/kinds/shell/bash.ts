import { closeSync, readSync } from 'node:fs';
import { Socket } from 'node:net';
import { constants } from 'node:os';
import type { ProgramTree } from '../../sandbox/programs/program-tree.js';
import type { ProgramOptions, Programs } from '../../sandbox/programs/programs.js';
import { openPipe } from './posix.js';

/**
 * Reads commands from descriptor 3, and answers each with its status. A command runs in a subshell, which costs one
 * fork and changes nothing for the next. It is one line, so that errors give the command's own line numbers.
 */
const LOOP =
  'PATH=$PATH_START:$PATH:$PATH_END; unset PATH_START PATH_END; ' +
  // Without this variable, pnpm and others keep their locks in /tmp.
  'export XDG_RUNTIME_DIR=$TMPDIR; ' +
  `while IFS= read -r -d '' -u 3 BASH_TEXT; do (cd "$WORKSPACE" 2>/dev/null || { chmod u+rwx "$WORKSPACE" && ` +
  'cd "$WORKSPACE"; } || exit; eval "$BASH_TEXT") 3>&-; echo $? >&3; done';
const CHUNK_BYTES = 64 * 1024;

export type Sink = (chunk: Buffer) => void;

/** A bash that stays warm in its sandbox, and runs one command at a time. An idle one never keeps the host running. */
export class Bash {
  readonly tree: ProgramTree;
  readonly #control: Socket;
  readonly #streams: [PipeReader, PipeReader];
  #onStatus: ((status: number) => void) | undefined;
  #ending = false;

  /** `env.WORKSPACE` is where commands start. `env.PATH_START` and `env.PATH_END` go around the machine's `PATH`. */
  constructor(programs: Programs, options: Omit<ProgramOptions, 'argv' | 'stdio'>) {
    const [out, err] = [openPipe(), openPipe()];
    this.#streams = [new PipeReader(out.read), new PipeReader(err.read)];
    try {
      const argv = ['bash', '--norc', '-c', LOOP, 'bash'];
      this.tree = programs.start({ ...options, argv, stdio: ['ignore', out.write, err.write, 'pipe'] });
    } finally {
      closeSync(out.write);
      closeSync(err.write);
    }
    const { child } = this.tree;
    this.#control = child.stdio[3] as Socket;
    this.#control.on('data', (line: Buffer) => this.#onStatus?.(Number(line.toString()))).on('error', () => {});
    this.#control.unref();
    child.unref();
    child.once('exit', (code: number | null, signal: NodeJS.Signals | null) => {
      this.#ending = true;
      this.#onStatus?.(code ?? 128 + constants.signals[signal ?? 'SIGKILL']);
    });
  }

  get isAlive(): boolean {
    return !this.#ending;
  }

  /** Gives the exit status, once every process that the command started is gone and all their output is read. */
  async run(command: string, stdout: Sink, stderr: Sink): Promise<number> {
    const [out, err] = this.#streams;
    [out.sink, err.sink] = [stdout, stderr];
    this.tree.child.ref();
    const status = await new Promise<number>((resolve) => {
      this.#onStatus = resolve;
      const { exitCode, signalCode } = this.tree.child;
      if (exitCode === null && signalCode === null) this.#control.write(`${command}\0`);
      else resolve(exitCode ?? 128 + constants.signals.SIGKILL);
    });
    this.#onStatus = undefined;
    if (this.isAlive) await this.tree.endOthers();
    if (!this.isAlive) await this.tree.ended;
    out.finish();
    err.finish();
    this.tree.child.unref();
    return status;
  }

  end(): Promise<void> {
    this.#ending = true;
    return this.tree.end();
  }
}

/** The pipe outlasts each command, so a command's output ends where the pipe is empty and no writer runs. */
class PipeReader {
  sink: Sink | undefined;
  readonly #descriptor: number;
  readonly #socket: Socket;

  constructor(descriptor: number) {
    this.#descriptor = descriptor;
    this.#socket = new Socket({ fd: descriptor, readable: true, writable: false });
    this.#socket.on('data', (chunk: Buffer) => this.sink?.(chunk)).on('error', () => {});
    this.#socket.unref();
  }

  finish(): void {
    const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    try {
      for (let size; !this.#socket.destroyed && (size = readSync(this.#descriptor, buffer)) > 0; )
        this.sink?.(buffer.subarray(0, size));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') throw error;
    } finally {
      this.sink = undefined;
    }
  }
}
