import { linkSync, mkdirSync, readdirSync } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';

/** Direct calls are several times quicker than the thread pool, so they run in slices between which other work gets a turn. */
const SLICE_MS = 2;

/** The file system has no hard links, or this file has all that it can take. */
const CANNOT_LINK = new Set(['EXDEV', 'EPERM', 'EMLINK', 'ENOTSUP', 'ENOSYS']);

/** Fills the folder `to` with hard links to the plain files under `from`. Stops early once `wanted` says no. */
export async function linkTree(from: string, to: string, wanted: () => boolean): Promise<void> {
  let sliceEnd = performance.now() + SLICE_MS;
  const folders = [''];
  for (const folder of folders) {
    for (const entry of readdirSync(join(from, folder), { withFileTypes: true })) {
      if (!wanted()) return;
      const name = join(folder, entry.name);
      if (entry.isDirectory()) {
        mkdirSync(join(to, name));
        folders.push(name);
      } else if (entry.isFile() && !tryLink(join(from, name), join(to, name))) {
        await copyFile(join(from, name), join(to, name));
      }
      if (performance.now() > sliceEnd) {
        await setImmediate();
        sliceEnd = performance.now() + SLICE_MS;
      }
    }
  }
}

function tryLink(source: string, target: string): boolean {
  try {
    linkSync(source, target);
    return true;
  } catch (error) {
    if (CANNOT_LINK.has((error as NodeJS.ErrnoException).code ?? '')) return false;
    throw error;
  }
}
