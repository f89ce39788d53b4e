import { readdirSync, realpathSync, type Stats, statSync } from 'node:fs';
import { posix } from 'node:path';
import { pastLimit, refusal, type SizeLimits } from '../../../authoring/packages/contents.js';
import type { Files } from '../../../build/source.js';
import { readBounded } from '../../../config/read-bounded.js';
import { isLeftOut, isVirtualenv, MANIFEST, MANUAL, targetWithin } from '../../../core/layout.js';
import { digestOf } from '../../../store/digest.js';
import { DiskCache } from '../../../store/disk-cache.js';
import { type FolderArchive, packFolder } from './folder-archive.js';

interface Listed {
  path: string;
  real: string;
  stats: Stats;
}

/** Some disks keep coarse times, so a file this new could change again and look the same. */
const SETTLED_MS = 2000;

/**
 * Reads the files of a skill's folder that are published. Its methods throw if they exceed a limit or are unreadable.
 */
export class FolderReader {
  readonly #limits: () => SizeLimits;
  readonly #digests: DiskCache<string> | undefined;
  readonly #stamps = new Map<string, string>();

  /** With `cacheFile`, the digest of a folder that has not changed is known without reading its files. */
  constructor(limits: () => SizeLimits, cacheFile?: string) {
    this.#limits = limits;
    this.#digests = cacheFile === undefined ? undefined : new DiskCache(cacheFile, 'archive with shared code');
  }

  read(root: string): FolderArchive {
    return this.#packFolder(list(root, this.#limits()));
  }

  /** As `digest`, of the files that `complete` makes of the folder's. Where that looks outside it, nothing is cached. */
  async digestWith(
    root: string,
    complete: (own: Files) => Promise<{ files: Files; looksOutside: boolean }>,
  ): Promise<string> {
    const { files, known, keep } = this.#look(root);
    if (known) return known;
    const completed = await complete(this.#contentsOf(files));
    const { digest } = packFolder(completed.files, this.#limits());
    if (!completed.looksOutside) keep(digest);
    return digest;
  }

  digest(root: string): string {
    const { files, known, keep } = this.#look(root);
    if (known) return known;
    const { digest } = this.#packFolder(files);
    keep(digest);
    return digest;
  }

  save(): void {
    this.#digests?.save(() => this.#stamps.values());
  }

  #look(root: string): { files: Listed[]; known: string | undefined; keep: (digest: string) => void } {
    const files = list(root, this.#limits());
    const marks = files.map(({ path, stats }) => [path, stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs]);
    const stamp = digestOf([root, JSON.stringify(marks)]);
    this.#stamps.set(root, stamp);
    const settled = files.every(({ stats }) => Date.now() - stats.ctimeMs > SETTLED_MS);
    const keep = (digest: string): void => (settled ? this.#digests?.set(stamp, digest) : undefined);
    return { files, known: this.#digests?.get(stamp), keep };
  }

  #packFolder(files: Listed[]): FolderArchive {
    return packFolder(this.#contentsOf(files), this.#limits());
  }

  #contentsOf(files: Listed[]): Files {
    const { code_bytes: maxBytes } = this.#limits();
    return new Map(files.map(({ path, real }) => [path, readBounded(real, maxBytes, 'limits.code_bytes')]));
  }
}

/** Leaves out what a snapshot does: dotfiles, installed packages, and links that lead out of the folder. */
function list(root: string, limits: SizeLimits): Listed[] {
  const files: Listed[] = [];
  let count = 0;
  let bytes = 0;
  const walk = (prefix: string, folder: string, above: string[]): void => {
    const children = readdirSync(folder, { withFileTypes: true });
    if (prefix !== '' && isVirtualenv(children.map(({ name }) => name))) return;
    for (const child of children.filter(({ name }) => !isLeftOut(name))) {
      if (++count > limits.code_files) throw pastLimit('code_files', limits);
      const path = prefix + child.name;
      const own = `${folder}/${child.name}`;
      const real = child.isSymbolicLink() ? targetWithin(root, own) : own;
      const stats = real === undefined ? undefined : statSync(real);
      if (real && stats?.isFile()) {
        if ((bytes += stats.size) > limits.code_bytes) throw pastLimit('code_bytes', limits);
        files.push({ path, real, stats });
      } else if (real && stats?.isDirectory()) {
        if (!above.includes(real)) walk(`${path}/`, real, [...above, real]);
      } else if ([MANIFEST, MANUAL].includes(posix.basename(path))) {
        // Without its skill.yaml, a folder would be served as instructions, which gives its code away.
        throw refusal(path, "is neither a plain file nor a link to one of the skill's own files");
      }
    }
  };
  const top = realpathSync.native(root);
  walk('', top, [top]);
  return files;
}
