import { readdirSync, realpathSync, type Stats, statSync } from 'node:fs';
import { dirname, sep } from 'node:path';
import { readBounded } from '../../config/read-bounded.js';

/** Lockfiles are the largest files read here. */
const MAX_BYTES = 128 * 1024 * 1024;

interface Remembered {
  disk: Disk;
  value?: unknown;
  error?: unknown;
}

/** What all readers of one workspace have in common. */
export interface DiskState {
  root: string;
  project: string;
  remembered: Map<string, Remembered>;
  /** Called before a path is first looked at, so that a watcher misses nothing. */
  onLook(path: string): void;
}

/**
 * One reader's view of the workspace. Each path is read once for all readers, and each reader knows the paths that its
 * results rest on, missing ones included.
 */
export class Disk {
  readonly #state: DiskState;
  readonly #paths = new Set<string>();
  readonly #found: string[] = [];
  #basis: string[] | undefined;
  readonly #parts = new Set<Disk>();

  constructor(state: DiskState) {
    this.#state = state;
  }

  get root(): string {
    return this.#state.root;
  }

  get project(): string {
    return this.#state.project;
  }

  /** Works a value out once, until the workspace changes. A failure is remembered too. */
  once<Value>(key: string, compute: (disk: Disk) => Value): Value {
    let known = this.#state.remembered.get(key);
    if (!known) {
      const disk = new Disk(this.#state);
      try {
        known = { disk, value: compute(disk) };
      } catch (error) {
        known = { disk, error };
      }
      this.#state.remembered.set(key, known);
    }
    this.#parts.add(known.disk);
    if (known.error) throw known.error as Error;
    return known.value as Value;
  }

  /** Follows links. */
  stat(path: string): Stats | undefined {
    return this.once(`stat ${path}`, (disk) => {
      disk.#look(path);
      const stats = orMissing(() => statSync(path, { throwIfNoEntry: false }));
      if (!stats?.isDirectory()) disk.#found.push(path);
      return stats;
    });
  }

  isFile(path: string): boolean {
    return this.stat(path)?.isFile() ?? false;
  }

  /** With links followed, and in the letter case that the disk has. */
  real(path: string): string {
    return this.once(`real ${path}`, (disk) => {
      disk.#look(path);
      const real = orMissing(() => realpathSync.native(path)) ?? path;
      disk.#look(real);
      return real;
    });
  }

  read(path: string): Buffer {
    return this.once(`read ${path}`, (disk) => readBounded(disk.real(path), MAX_BYTES, 'the limit'));
  }

  foldersIn(path: string): string[] {
    return this.once(`list ${path}`, (disk) => {
      disk.#look(path + sep);
      disk.#found.push(path);
      const children = orMissing(() => readdirSync(path, { withFileTypes: true })) ?? [];
      return children.flatMap((child) => (child.isDirectory() ? [child.name] : [])).sort();
    });
  }

  /** Rests on a path that is not read. */
  watch(path: string): void {
    this.#look(path);
  }

  /** The files that were read, the paths that were missing and the folders that were listed. */
  basis(): string[] {
    this.#basis ??= [...new Set([...this.#found, ...[...this.#parts].flatMap((part) => part.basis())])];
    return this.#basis;
  }

  /** A folder's listing goes by its path with a separator at the end. `verdicts` saves work among readers. */
  restsOn(changed: ReadonlySet<string>, verdicts: Map<Disk, boolean>): boolean {
    const verdict =
      verdicts.get(this) ??
      ([...this.#paths].some((path) => changed.has(path)) ||
        [...this.#parts].some((part) => part.restsOn(changed, verdicts)));
    verdicts.set(this, verdict);
    return verdict;
  }

  /** The folders above count too, since any of them may be replaced. */
  #look(path: string): void {
    if (this.#paths.has(path) || !isInside(this.root, path) || path === this.root) return;
    this.#look(path.endsWith(sep) ? path.slice(0, -1) : dirname(path));
    this.#paths.add(path);
    this.#state.onLook(path);
  }
}

export function isInside(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

/** `folder` and those above it, as far as `root`. */
export function foldersUp(folder: string, root: string): string[] {
  if (!isInside(root, folder)) return [];
  return folder === root ? [root] : [folder, ...foldersUp(dirname(folder), root)];
}

function orMissing<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
