import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { DAY_MS, HOUR_MS } from '../core/durations.js';

const TIDY_MS = 30_000;
/** A build starts over if someone clears the state folder under it. */
const MAX_TRIES = 2;

/**
 * Immutable folders by key, shared between the processes of a project. Each process has a work folder, where it builds
 * new folders and keeps a marker file for each that it holds. A folder that any process has marked is never removed.
 */
export class BuildCache {
  readonly #root: string;
  readonly #keepMs: number;
  readonly #workFolders: string;
  readonly #workFolder: string;
  readonly #holds = new Map<string, number>();
  readonly #retired = new Set<string>();
  #timer: NodeJS.Timeout | undefined;
  #closed = false;

  /** A folder that nobody holds stays for `keepMs` after its last use. */
  constructor(root: string, keepMs: number) {
    this.#root = root;
    this.#keepMs = keepMs;
    this.#workFolders = join(root, '.desks');
    this.#workFolder = join(this.#workFolders, `${process.pid}-${randomUUID()}`);
  }

  pathOf(key: string): string {
    return join(this.#root, key);
  }

  /**
   * Hold a key before looking for its folder. Cleanup checks the markers again after moving a folder, and restores it.
   */
  hold(key: string): () => void {
    const count = this.#holds.get(key) ?? 0;
    if (count === 0 && !this.#closed) {
      // On a full disk, what is already built can still be used.
      attempt(() => {
        mkdirSync(this.#workFolder, { recursive: true });
        writeFileSync(join(this.#workFolder, key), '');
      });
      touch(this.pathOf(key));
      this.#timer ??= setInterval(() => void this.#tidy(), TIDY_MS).unref();
    }
    this.#holds.set(key, count + 1);
    let held = true;
    return () => {
      if (!held) return;
      held = false;
      const left = (this.#holds.get(key) ?? 1) - 1;
      if (left > 0) return void this.#holds.set(key, left);
      this.#holds.delete(key);
      attempt(() => rmSync(join(this.#workFolder, key)));
    };
  }

  /** The folder appears whole or not at all. Where another process was quicker, its folder stays. */
  async publish(key: string, fill: (draft: string) => Promise<void>): Promise<void> {
    for (let tries = 1; ; tries++) {
      // `fill` may make a deleted draft again, without its first files. Only this marker then shows the loss.
      const draft = join(this.#workFolder, `draft-${randomUUID()}`);
      const marker = `${draft}.marker`;
      for (const folder of [draft, marker]) mkdirSync(folder, { recursive: true });
      try {
        await fill(draft);
        if (!existsSync(marker)) throw new Error('the state folder was cleared during the build');
        return renameSync(draft, this.pathOf(key));
      } catch (error) {
        if (existsSync(this.pathOf(key))) return;
        if (existsSync(marker) || this.#closed || tries === MAX_TRIES) throw error;
      } finally {
        for (const folder of [draft, marker]) await rm(folder, { recursive: true, force: true, maxRetries: 3 });
      }
    }
  }

  /** An edit has replaced this folder, so it goes as soon as nobody holds it. */
  retire(key: string): void {
    this.#retired.add(key);
  }

  async close(): Promise<void> {
    this.#closed = true;
    if (!this.#timer) return;
    clearInterval(this.#timer);
    await this.#tidy();
    await rm(this.#workFolder, { recursive: true, force: true }).catch(() => {});
  }

  async #tidy(): Promise<void> {
    try {
      touch(this.#workFolder);
      for (const key of this.#retired) {
        if (this.#holds.has(key)) continue;
        this.#retired.delete(key);
        await this.#remove(key);
      }
      const swept = join(this.#root, '.swept');
      if (ageOf(swept) < HOUR_MS) return;
      writeFileSync(swept, String(Date.now()));
      for (const workFolder of readdirSync(this.#workFolders)) {
        if (isAbandoned(this.#workFolders, workFolder))
          await rm(join(this.#workFolders, workFolder), { recursive: true, force: true });
      }
      for (const key of readdirSync(this.#root)) {
        if (!key.startsWith('.') && ageOf(this.pathOf(key)) > this.#keepMs) await this.#remove(key);
      }
    } catch {
      // A later sweep retries whatever could not be removed now.
    }
  }

  async #remove(key: string): Promise<void> {
    const held = (): boolean =>
      readdirSync(this.#workFolders).some((workFolder) => existsSync(join(this.#workFolders, workFolder, key)));
    const trash = join(this.#workFolder, `trash-${randomUUID()}`);
    if (held() || !attempt(() => renameSync(this.pathOf(key), trash))) return;
    if (held()) attempt(() => renameSync(trash, this.pathOf(key)));
    await rm(trash, { recursive: true, force: true });
  }
}

/** The age covers a process in another container, whose id means nothing here; the id covers one that is suspended. */
function isAbandoned(workFolders: string, workFolder: string): boolean {
  const age = ageOf(join(workFolders, workFolder));
  return age > 30 * DAY_MS || (age > HOUR_MS && !attempt(() => process.kill(Number.parseInt(workFolder, 10), 0)));
}

function ageOf(path: string): number {
  return Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0);
}

function touch(path: string): void {
  const now = new Date();
  attempt(() => utimesSync(path, now, now));
}

function attempt(action: () => unknown): boolean {
  try {
    action();
    return true;
  } catch {
    return false;
  }
}
