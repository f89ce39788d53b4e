import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Files } from '../../build/source.js';
import type { MarketOptions } from './options.js';
import { folderOf, type Row } from './rows.js';

/** How a release's folder comes and goes: under the project's skills/, or in a cluster's catalog. */
export interface Placement {
  /** The folder appears whole, and only after `prepare`. */
  put(files: Files, prepare: () => Promise<void>): Promise<void>;
  /** Clears away what `put` left, and with `placed` the folder too. */
  undo(placed: boolean): Promise<void>;
}

export function placementOf({ dir, mirror }: MarketOptions, row: Row): Placement {
  const folder = folderOf(row);
  if (mirror) {
    return {
      put: (files, prepare) => prepare().then(() => mirror.add(folder, files)),
      undo: async (placed) => (placed ? mirror.remove(folder) : undefined),
    };
  }
  const target = join(dir, folder);
  // No catalog looks into a folder whose name starts with a dot.
  const hidden = join(dirname(target), `.release-${row.id}`);
  return {
    async put(files, prepare) {
      await writeDurably(hidden, files);
      await prepare();
      await rename(hidden, target);
    },
    async undo(placed) {
      if (placed) await rename(target, hidden);
      await rm(hidden, { recursive: true, force: true }).catch(() => {});
    },
  };
}

/** After a power cut, a file that was cut short would be served as if it had been approved. */
async function writeDurably(root: string, files: Files): Promise<void> {
  await rm(root, { recursive: true, force: true });
  for (const [path, content] of files) {
    await mkdir(dirname(join(root, path)), { recursive: true });
    await writeFile(join(root, path), content, { flush: true });
  }
}
