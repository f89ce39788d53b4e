import { randomUUID } from 'node:crypto';
import {
  closeSync,
  existsSync,
  fstatSync,
  futimesSync,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  rmdirSync,
  statSync,
  unlinkSync,
} from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Call } from '../../core/call.js';
import { cancelled, SkillError } from '../../core/errors.js';
import { removeUntrusted } from '../../sandbox/confine/file-tree.js';
import { digestOf } from '../../store/digest.js';
import { tryLock } from '../../store/flock.js';

const LOCK_FILE = 'lock';
const EXPIRED = 'expired-';
const RETRY_MS = 20;

/**
 * One workspace on disk, in its caller's data folder. Commands may write in `work` and `home`, and nowhere above them.
 * The lock file keeps other processes and nodes out while a command runs, and its time is that of the last use.
 */
export class Workspace {
  readonly root: string;
  /** Where commands start. */
  readonly work: string;
  /** Caches, and the packages that commands install. */
  readonly home: string;
  readonly #lockFile: string;

  constructor(root: string) {
    this.root = root;
    this.work = join(root, 'work');
    this.home = join(root, 'home');
    this.#lockFile = join(root, LOCK_FILE);
  }

  /** The digest keeps names apart that differ in case, or in characters that no folder's name holds. */
  static named(dataFolder: string, name: string): Workspace {
    return new Workspace(join(dataFolder, `${name.replace(/\W/g, '').slice(0, 24)}-${digestOf([name]).slice(0, 16)}`));
  }

  /** Waits until no other process uses it, and makes it if need be. Gives the function that frees it. */
  async lock({ attempt, cancellation }: Call, keepMs: number): Promise<() => void> {
    let descriptor: number | undefined;
    for (;;) {
      mkdirSync(this.root, { recursive: true, mode: 0o700 });
      descriptor = this.#tryLock();
      if (descriptor !== undefined) break;
      if (cancellation.reason) throw cancelled();
      if (performance.now() > attempt.waitUntil) throw stillBusy();
      await sleep(RETRY_MS);
    }
    const touch = (): void => futimesSync(descriptor, new Date(), new Date());
    try {
      await this.#empty(descriptor, keepMs);
      for (const folder of [this.work, this.home]) mkdirSync(folder, { recursive: true, mode: 0o700 });
      touch();
    } catch (error) {
      closeSync(descriptor);
      throw error;
    }
    return () => {
      try {
        touch();
      } finally {
        closeSync(descriptor);
      }
    };
  }

  /** Removes it if it has gone unused for that long, and says whether it did. */
  async expire(keepMs: number): Promise<boolean> {
    const descriptor = existsSync(this.#lockFile) ? this.#tryLock() : undefined;
    if (descriptor === undefined) return false;
    try {
      if (!(await this.#empty(descriptor, keepMs))) return false;
      unlinkSync(this.#lockFile);
    } finally {
      closeSync(descriptor);
    }
    // This fails if a call has just made a new lock file, and the workspace then stays.
    rmdirSync(this.root);
    return true;
  }

  /** Gives the locked file, or nothing if another process holds it or has just removed the workspace. */
  #tryLock(): number | undefined {
    let descriptor: number | undefined;
    let held = false;
    try {
      descriptor = openSync(this.#lockFile, 'a');
      // A lock on a file that was removed since it was opened keeps nobody out.
      held = tryLock(descriptor) && fstatSync(descriptor).ino === statSync(this.#lockFile).ino;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
    } finally {
      if (!held && descriptor !== undefined) closeSync(descriptor);
    }
    return held ? descriptor : undefined;
  }

  async #empty(lock: number, keepMs: number): Promise<boolean> {
    if (Date.now() - fstatSync(lock).mtimeMs <= keepMs) return false;
    // Moved first, so that a crash leaves no half of a workspace.
    for (const folder of [this.home, this.work].filter((each) => existsSync(each)))
      renameSync(folder, join(this.root, EXPIRED + randomUUID()));
    for (const name of readdirSync(this.root)) if (name !== LOCK_FILE) await removeUntrusted(join(this.root, name));
    return true;
  }
}

function stillBusy(): SkillError {
  const message = 'Another command is still running in this workspace. Wait for it, or name another "workspace".';
  return new SkillError('OVERLOADED', message, { details: { limit: 'limits.queue_timeout_ms' } });
}
