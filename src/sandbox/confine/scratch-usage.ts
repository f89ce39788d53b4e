import type { Stats } from 'node:fs';
import { lstat, opendir, readdir, readFile, stat } from 'node:fs/promises';
import { basename } from 'node:path';

export const MAX_ENTRIES = 10_000;
const MIN_ENTRY_BYTES = 4096;

/**
 * What a process holds in its scratch folder, with the files that it has deleted and not yet closed. Infinite where that
 * cannot be told, as with a folder that it has locked.
 */
export async function measureScratch(folder: string, pid: number, maxEntries = MAX_ENTRIES): Promise<number> {
  try {
    const [named, deleted] = await Promise.all([
      measureTree(folder, maxEntries),
      process.platform === 'linux' ? measureDeleted(folder, pid) : 0,
    ]);
    return named + deleted;
  } catch {
    return Infinity;
  }
}

/** Paths stay bytes, since a name need not be text. */
export async function measureTree(root: string, maxEntries = MAX_ENTRIES): Promise<number> {
  const folders = [Buffer.from(root)];
  let [bytes, entries] = [0, 0];
  for (const folder of folders) {
    for await (const { name } of (await unlessGone(opendir(folder, { encoding: 'latin1' }))) ?? []) {
      if (++entries > maxEntries) return Infinity;
      const path = Buffer.concat([folder, Buffer.from(`/${name}`, 'latin1')]);
      const stats = await unlessGone(lstat(path));
      if (stats?.isDirectory()) folders.push(path);
      if (stats) bytes += bytesOf(stats);
    }
  }
  return bytes;
}

async function measureDeleted(folder: string, pid: number): Promise<number> {
  const mapped = (await readFile(`/proc/${pid}/maps`, 'utf8')).split('\n');
  // Nothing tells the size of a deleted file that is only mapped.
  if (mapped.some((line) => line.endsWith(' (deleted)') && line.includes(`${basename(folder)}/`))) return Infinity;
  return [...(await deletedFiles(pid)).values()].reduce((sum, bytes) => sum + bytes, 0);
}

/** The sizes, by inode, of the deleted files that a process holds open. */
export async function deletedFiles(pid: number): Promise<Map<number, number>> {
  const sizes = new Map<number, number>();
  for (const descriptor of await readdir(`/proc/${pid}/fd`)) {
    const stats = await unlessGone(stat(`/proc/${pid}/fd/${descriptor}`));
    if (stats?.isFile() && stats.nlink === 0) sizes.set(stats.ino, bytesOf(stats));
  }
  return sizes;
}

function bytesOf({ size }: Stats): number {
  return Math.max(size, MIN_ENTRY_BYTES);
}

function unlessGone<Value>(work: Promise<Value>): Promise<Value | undefined> {
  return work.catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT' || error.code === 'ENOTDIR') return undefined;
    throw error;
  });
}
