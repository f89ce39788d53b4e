import { statfsSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { measureScratch, measureTree } from '../confine/scratch-usage.js';
import { type Death, ENDED_BY_HOST } from '../process/death.js';
import type { ProcessFolder } from '../sandbox.js';

export const MAX_DATA_ENTRIES = 100_000;
/** Quotas are for each caller, and callers can be many. So skills leave this much of a disk to the database and the rest. */
const RESERVED_BYTES = 256 * 1024 * 1024;
const WATCH_MS = 250;
/** Measuring a large folder may take one part in this many of the time. */
const PAUSE_FACTOR = 10;
const RIGHTS = { read: 'read', write: 'write in', remove: 'only read and delete in its full' };

export interface Watched {
  pid: number;
  running(): boolean;
  end(death: Death): void;
}

/** The bytes that a data folder holds. Infinite if it has too many files, or cannot be read. */
export function measureData(path: string): Promise<number> {
  return measureTree(path, MAX_DATA_ENTRIES).catch(() => Infinity);
}

export function isDiskFull(path: string): boolean {
  try {
    const { bavail, blocks, bsize } = statfsSync(path);
    return bavail * bsize < Math.min(RESERVED_BYTES, (blocks * bsize) / 20);
  } catch {
    return false;
  }
}

/** The folders that one caller's processes get, as they were when they were checked. */
export class FolderSet {
  readonly list: ProcessFolder[] = [];
  /** By the path that leads to the folder, links and all. */
  readonly #identities = new Map<string, string | undefined>();

  get paths(): Record<string, string> {
    return Object.fromEntries(this.list.map(({ name, path }) => [name, path]));
  }

  /** What a skill is told when a path is refused to it. */
  get hint(): string {
    const rights = this.list.map(({ name, access }) => `${RIGHTS[access]} "${name}"`).join(', ');
    return `(Of context.folders, the sandbox lets this skill ${rights}. No link leads out of them.)`;
  }

  add(folder: ProcessFolder, reachedBy = folder.path): void {
    this.list.push(folder);
    this.#identities.set(reachedBy, identityOf(folder.path));
  }

  /** A process keeps the very folder that it started with, so one that was replaced needs a new process. */
  isCurrent(): boolean {
    for (const [path, identity] of this.#identities) if (identityOf(path) !== identity) return false;
    // A full folder is measured again for each call, since the last one may have made room.
    return this.list.every(({ access }) => access !== 'remove');
  }

  /** Ends the process once a folder that it writes has no more room, or its data has been deleted. */
  async watch(watched: Watched): Promise<void> {
    await Promise.all([this.#watchDisks(watched), this.#watchQuota(watched)]);
  }

  /** Apart from the quota, whose measuring may pause for long. */
  async #watchDisks(watched: Watched): Promise<void> {
    const written = this.list.filter(({ access }) => access === 'write');
    while (written.length > 0) {
      await sleep(WATCH_MS, undefined, { ref: false });
      if (!watched.running()) return;
      const full = written.filter(({ path }) => isDiskFull(path));
      for (const folder of full) folder.access = 'remove';
      if (full[0])
        return watched.end(outOfRoom(`since the disk that holds its folder "${full[0].name}" is nearly full`));
    }
  }

  async #watchQuota(watched: Watched): Promise<void> {
    const data = this.list.find(({ name }) => name === 'data');
    if (data?.access !== 'write') return;
    const { path, fileBytes: quota } = data;
    let [pauseMs, failedBefore] = [WATCH_MS, false];
    for (;;) {
      await sleep(pauseMs, undefined, { ref: false });
      if (!watched.running()) return;
      if (identityOf(path) !== this.#identities.get(path))
        return watched.end({ ...ENDED_BY_HOST, what: 'was ended, since its data was deleted' });
      const since = performance.now();
      const used = await measureScratch(path, watched.pid, MAX_DATA_ENTRIES);
      pauseMs = Math.max(WATCH_MS, (performance.now() - since) * PAUSE_FACTOR);
      // A process that is ending cannot be measured, and programs do lock a folder for a moment.
      const isOver: boolean = used > quota && (Number.isFinite(used) || failedBefore);
      failedBefore = used === Infinity;
      if (!isOver || !watched.running()) continue;
      data.access = 'remove';
      const held = `${quota} bytes (files.data_bytes) or ${MAX_DATA_ENTRIES} files`;
      return watched.end(outOfRoom(`for holding more than ${held} in its data folder`));
    }
  }
}

function outOfRoom(cause: string): Death {
  return {
    code: 'TOO_LARGE',
    what: `was ended ${cause}. Until there is room, the skill can only read and delete there`,
  };
}

function identityOf(path: string): string | undefined {
  try {
    const { dev, ino } = statSync(path, { bigint: true });
    return `${dev}:${ino}`;
  } catch {
    return undefined;
  }
}
