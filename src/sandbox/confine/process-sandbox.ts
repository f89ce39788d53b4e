import { messageOf, SkillError } from '../../core/errors.js';
import type { Log } from '../../core/log.js';
import type { ConfinedProcess, Launcher, LaunchOptions } from '../sandbox.js';
import { ConfinedChild } from './confined-child.js';
import type { Confinement } from './confinement.js';
import { PrivateFolders } from './private-folders.js';
import { Reaper } from './reaper.js';

const PATROL_MS = 250;

export interface ProcessSandboxOptions {
  stateDir: string;
  confinement: Confinement;
  script: string;
  log: Log;
}

/** Starts one script under one confinement, and clears up after each process. */
export class ProcessSandbox implements Launcher {
  readonly #options: ProcessSandboxOptions;
  readonly #folders: PrivateFolders;
  /** Each with the promise that its folder is gone. */
  readonly #children = new Map<ConfinedChild, Promise<void>>();
  #reaper: Reaper | undefined;
  #patrol: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(options: ProcessSandboxOptions) {
    this.#options = options;
    this.#folders = new PrivateFolders(options.stateDir);
  }

  launch({ memoryMb, scratchBytes, folders: granted, offline, takesSockets }: LaunchOptions): ConfinedProcess {
    const { confinement, script } = this.#options;
    const folders: string[] = [];
    try {
      if (this.#closed) throw new Error('the sandbox is closed');
      const folder = this.#folders.create();
      folders.push(folder);
      const scratch =
        scratchBytes === undefined
          ? undefined
          : { folder: this.#folders.create({ scratch: true }), bytes: scratchBytes };
      if (scratch) folders.push(scratch.folder);
      const launch = { script, folder, memoryMb, scratch, folders: granted, offline, takesSockets };
      const confined = new ConfinedChild(confinement, launch);
      this.#children.set(confined, this.#attend(confined, folders));
      return confined;
    } catch (cause) {
      for (const folder of folders) void this.#folders.remove(folder);
      throw new SkillError('SKILL_UNAVAILABLE', `No process could be started: ${messageOf(cause)}.`, { cause });
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const { child } of this.#children.keys()) {
      child.ref();
      child.kill('SIGKILL');
    }
    await Promise.all(this.#children.values());
    this.#reaper?.close();
    await this.#folders.close();
  }

  async #attend(confined: ConfinedChild, folders: string[]): Promise<void> {
    const { child } = confined;
    const { pid } = child;
    if (pid !== undefined && !this.#options.confinement.endsWithHost) {
      const reaper = (this.#reaper ??= new Reaper((error) =>
        this.#warn(`Skill processes may outlive a killed host: ${error.message}`),
      ));
      reaper.add(pid);
      child.once('exit', () => reaper.delete(pid));
    }
    if (process.platform === 'linux' || confined.scratch)
      this.#patrol ??= setInterval(() => this.#endExcesses(), PATROL_MS).unref();

    await confined.finished();
    for (const folder of folders) await this.#folders.remove(folder);
    this.#children.delete(confined);
    if (this.#children.size === 0) {
      clearInterval(this.#patrol);
      this.#patrol = undefined;
    }
  }

  /** The kernel limits threads by user and not by process, and native code can hold memory that RLIMIT_DATA misses. */
  #endExcesses(): void {
    for (const confined of this.#children.keys()) {
      void confined.patrolScratch();
      const excess = confined.excess();
      if (excess === undefined || confined.child.killed) continue;
      this.#warn(`Ended skill process ${confined.child.pid}, which held ${excess}.`);
      confined.child.kill('SIGKILL');
    }
  }

  #warn(message: string): void {
    this.#options.log({ level: 'warn', message });
  }
}
