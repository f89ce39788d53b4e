import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** Fills a new folder. The paths must have been admitted. */
export function writeFolder(root: string, files: ReadonlyMap<string, string | Buffer>): void {
  for (const folder of new Set(['', ...Array.from(files.keys(), dirname)]))
    mkdirSync(join(root, folder), { recursive: true });
  for (const [path, content] of files) writeFileSync(join(root, path), content, { flag: 'wx' });
}
