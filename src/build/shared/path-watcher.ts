import { type FSWatcher, unwatchFile, watch, watchFile } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { isInside } from './disk.js';

const POLL_MS = 2000;

/** Tells when one of some paths changes, with one system watch for each folder. Paths that cannot be watched are polled. */
export class PathWatcher {
  readonly #onChange: (path: string) => void;
  readonly #paths = new Set<string>();
  readonly #folders = new Map<string, FSWatcher>();
  readonly #polled = new Map<string, () => void>();
  #closed = false;

  constructor(onChange: (path: string) => void) {
    this.#onChange = onChange;
  }

  /** A path that ends in a separator stands for the names in that folder. */
  add(path: string): void {
    const folder = path.endsWith(sep) ? path.slice(0, -1) : dirname(path);
    this.#paths.add(path);
    if (this.#closed || this.#folders.has(folder) || this.#polled.has(path)) return;
    try {
      const watcher = watch(folder, { persistent: false }, (event, name) => this.#noticed(folder, event, name));
      watcher.on('error', () => this.#changed(folder));
      this.#folders.set(folder, watcher);
    } catch (error) {
      // The parent's watcher tells when a missing folder appears.
      if (['ENOENT', 'ENOTDIR', 'EACCES'].includes((error as NodeJS.ErrnoException).code ?? '')) return;
      const listener = (): void => this.#onChange(path);
      this.#polled.set(path, listener);
      watchFile(path, { persistent: false, interval: POLL_MS }, listener);
    }
  }

  close(): void {
    this.#closed = true;
    for (const watcher of this.#folders.values()) watcher.close();
    for (const [path, listener] of this.#polled) unwatchFile(path, listener);
  }

  #noticed(folder: string, event: string, name: string | null): void {
    // Kubernetes updates a mounted folder by swapping the link `..data`.
    const all = name === null || name === '..data';
    const paths = all ? [...this.#paths].filter((path) => dirname(path) === folder) : [join(folder, name)];
    if (event === 'rename') paths.push(folder + sep);
    for (const path of paths) if (this.#paths.has(path)) this.#changed(path);
  }

  #changed(path: string): void {
    // A folder that was replaced needs new watches, which the next reader adds.
    for (const [folder, watcher] of this.#folders.has(path) ? this.#folders : []) {
      if (!isInside(path, folder)) continue;
      watcher.close();
      this.#folders.delete(folder);
    }
    this.#onChange(path);
  }
}
