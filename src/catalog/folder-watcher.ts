import { existsSync, type FSWatcher, watch } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../core/errors.js';
import { isLeftOut, isSearched, SKILLS } from '../core/layout.js';
import type { Log } from '../core/log.js';

export interface FolderWatcherOptions {
  dir: string;
  log: Log;
  /** The folder that must be read again after a change to `name` in `folder`. */
  scopeOf(folder: string, name: string | undefined): string;
  onChange(scopes: Set<string>): void;
}

/** A save is several events, and a copy is many: a scope is read once it has been quiet for this long. */
const QUIET_MS = 40;
const MAX_WAIT_MS = 1000;
const POLL_MS = 2000;

/** One system watch for each folder, and none for files. Folders that cannot be watched are polled. */
export class FolderWatcher {
  readonly #options: FolderWatcherOptions;
  readonly #watchers = new Map<string, FSWatcher | undefined>();
  readonly #pending = new Map<string, { first: number; last: number }>();
  #timer: NodeJS.Timeout | undefined;
  #poll: NodeJS.Timeout | undefined;

  constructor(options: FolderWatcherOptions) {
    this.#options = options;
    this.add('');
  }

  /** Returns the function that stops watching the folder. */
  add(folder: string): () => void {
    this.#remove(folder);
    try {
      const watcher = watch(join(this.#options.dir, folder), { persistent: false }, (_, name) =>
        this.#noticed(folder, name),
      );
      watcher.on('error', (error) => this.#pollInstead(folder, error));
      this.#watchers.set(folder, watcher);
    } catch (error) {
      // The parent's watcher tells when a folder that is missing or closed to us changes.
      const { code = '' } = error as NodeJS.ErrnoException;
      if (!['ENOENT', 'ENOTDIR', 'EACCES'].includes(code)) this.#pollInstead(folder, error);
    }
    return () => this.#remove(folder);
  }

  removeWhere(matches: (folder: string) => boolean): void {
    for (const folder of this.#watchers.keys()) if (matches(folder)) this.#remove(folder);
  }

  close(): void {
    clearTimeout(this.#timer);
    clearInterval(this.#poll);
    this.removeWhere(() => true);
  }

  #remove(folder: string): void {
    this.#watchers.get(folder)?.close();
    this.#watchers.delete(folder);
  }

  #noticed(folder: string, name: string | null): void {
    // Kubernetes updates a mounted folder by swapping the link `..data`.
    const named = name === null || name === '..data' ? undefined : name;
    if (named !== undefined && (folder === '' ? named !== SKILLS : !this.#matters(folder, named))) return;
    const scope = folder === '' ? SKILLS : this.#options.scopeOf(folder, named);
    const now = performance.now();
    this.#pending.set(scope, { first: this.#pending.get(scope)?.first ?? now, last: now });
    this.#timer ??= this.#flushAfter(QUIET_MS);
  }

  /** First handle the events that queued up while the process was busy, since their scopes are still changing. */
  #flushAfter(delayMs: number): NodeJS.Timeout {
    return setTimeout(() => setImmediate(() => this.#flush()), delayMs).unref();
  }

  /** A dotfile never does, but a dot-folder may hold skills. */
  #matters(folder: string, name: string): boolean {
    if (!isLeftOut(name)) return true;
    const path = `${folder}/${name}`;
    return isSearched(name) && (this.#watchers.has(path) || existsSync(join(this.#options.dir, path, '/')));
  }

  #flush(): void {
    const now = performance.now();
    const due = new Set<string>();
    for (const [scope, { first, last }] of this.#pending) {
      if (now - last < QUIET_MS && now - first < MAX_WAIT_MS) continue;
      due.add(scope);
      this.#pending.delete(scope);
    }
    this.#timer = this.#pending.size > 0 ? this.#flushAfter(QUIET_MS / 4) : undefined;
    if (due.size > 0) this.#options.onChange(due);
  }

  #pollInstead(folder: string, error: unknown): void {
    this.#remove(folder);
    this.#watchers.set(folder, undefined);
    if (this.#poll) return;
    this.#options.log({
      level: 'warn',
      message: `Some folders cannot be watched (${messageOf(error)}), so they are read every ${POLL_MS / 1000} s. On Linux, raise fs.inotify.max_user_watches and max_user_instances.`,
    });
    this.#poll = setInterval(() => {
      for (const [unwatched, watcher] of this.#watchers) if (!watcher) this.#noticed(unwatched, null);
    }, POLL_MS).unref();
  }
}
